// A user's program. It trains on corpus.h5, and prints what the command line can be held to.

#include <infogeo_plugin.h>

#include <infogeo/infogeo.hpp>
#include <iomanip>
#include <iostream>

namespace {

std::vector<double> simulate(std::span<const double> points) {
  std::vector<double> values;
  for (std::size_t k = 0; k < points.size(); k += 2)
    values.push_back(points[k] * points[k] + points[k + 1] * points[k + 1]);
  return values;
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): that fails the test
  infogeo::Session session;
  const infogeo::Result trained =
      session.run("lda train", {{"corpus", "corpus.h5"}, {"topics", 8}, {"output", infogeo::InMemory()}});
  const infogeo::File& model = trained.files.at("output");
  const double score =
      session.run("topics eval", {{"model", model}, {"test", "corpus.h5"}, {"allow-seen", true}})
          .number("heldout_log_likelihood");
  session.save(model, "outside.h5", true);

  const std::vector<double> matrices = {4, 0, 0, 9};
  const infogeo::Result roots = session.run(
      "spd sqrt",
      {{"array", infogeo::ArrayView(matrices.data(), {1, 2, 2})}, {"output", infogeo::InMemory()}});

  const std::unique_ptr<infogeo::Device> cpu = infogeo::open_cpu();
  std::vector<double> squares(4);
  infogeo::spd::powm<double>(*cpu, {matrices.data(), {1, 2, 2}}, 2, {squares.data(), {1, 2, 2}});

  infogeo::Optimiser optimiser(session, {{"dim", 2}, {"x0", 3}, {"target", 1e-8}});
  while (optimiser.stop_reason().empty()) optimiser.tell(simulate(optimiser.ask()));

  std::string refusal;
  try {
    session.run("lda train", {{"topicks", 3}});
  } catch (const infogeo::InputError& error) {
    refusal = error.what();
  }
  if (session.rank() > 0) return 0;
  std::cout << "ranks " << session.size() << "\nroot " << roots.arrays.at("result").values<double>()[3]
            << "\nsquare " << squares[3] << "\nstop " << optimiser.stop_reason() << "\nscore " << std::fixed
            << std::setprecision(10) << score << '\n'
            << refusal << '\n';
}
