#include "engine/runtime/checkpoint_writer.hpp"

#include "engine/io/hdf5.hpp"
#include "engine/runtime/clock.hpp"

namespace infogeo {

void CheckpointWriter::start(std::function<void(const OutputFile&)> write_draft) {
  writing_ = background_.submit([this, write = std::move(write_draft)] {
    const Stopwatch writing;
    try {
      {
        const Hdf5Turn turn;
        write(output_);
      }
      output_.publish();
    } catch (...) {
      failed_ = true;
      throw;
    }
    seconds_ = writing.seconds();
  });
}

void CheckpointWriter::wait() {
  if (writing_.valid()) writing_.get();
}

bool CheckpointWriter::is_busy() const {
  return writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

}  // namespace infogeo
