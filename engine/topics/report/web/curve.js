// How the model came about: the curves of its training, or those of the sweep that chose its size.
"use strict";

function drawTraining(drawing, curves, height) {
  const points = curves.flatMap((curve) => curve.points);
  const high = greatest(points.map(([step]) => step), 1);
  const ticks = roundTicks(0, high, Math.max(tickStep(high, drawing.width / 110), 1));
  const title = "Log likelihood per word, in nats; higher is better";
  const scores = roundAxis(title, points.map(([, score]) => score), height / 32, { leastStep: 0.01 });
  const { x, y } = drawing.plot({ title: "Step", low: 0, high, ticks }, scores, height);
  for (const curve of curves) drawing.add(curveLine(curve.kind, curve.points.map(([step, score]) => [x(step), y(score)])));
  drawing.legend(
    curves.map(({ kind, name, points: own, rowsPerPoint }) => {
      const thinning = rowsPerPoint > 1 ? ` (means of ${whole(rowsPerPoint)})` : "";
      return [swatch(`solid ${kind}`, 3), `${name}${thinning}, ending at ${decimal(own.at(-1)[1], 3)}`];
    }),
  );
}

function showTraining() {
  const curves = [
    { kind: "training", name: "Training batches", ...data.training },
    { kind: "validation", name: "Held-out words", ...data.validation },
  ].filter((curve) => curve.points.length > 0);
  if (curves.length === 0) {
    byId("curve").remove();
    byId("curve-hint").textContent = "The model records no training steps.";
    return;
  }
  showFigure("curve", () => "Training", (drawing, isOnPaper) => drawTraining(drawing, curves, isOnPaper ? 220 : 100))();
}

/** One measure against K, on a logarithmic axis, since grids of K usually double. */
function drawSweepPanel(panel, measure, up) {
  const sizes = data.sweep.points.map(({ topics }) => topics);
  const [least, most] = [Math.log(smallest(sizes)), Math.log(greatest(sizes))];
  const margin = 0.07 * (most - least) || 1;
  const chosen = data.model.topics;
  const tick = (topics) => ({ value: Math.log(topics), text: String(topics), kind: topics === chosen ? "chosen" : "quiet" });
  const ticks = [...new Set([chosen, ...sizes])].map(tick);
  const { x, y, top, bottom } = panel.plot({ title: "Topics, K", low: least - margin, high: most + margin, ticks }, up, 130);
  const at = (topics) => x(Math.log(topics));
  const points = data.sweep.points.filter((point) => point[measure] !== null);
  panel.add(shape("path", { class: "choice", d: `M${at(chosen)} ${top}V${bottom}` }));
  if (measure === "score") {
    panel.add(band(points.map(({ topics, score, scoreError }) => [at(topics), y(score - 2 * scoreError), y(score + 2 * scoreError)])));
    for (const { topics, score, differenceError } of points.filter((point) => point.differenceError > 0)) {
      const [from, to] = [y(score - 2 * differenceError), y(score + 2 * differenceError)];
      panel.add(shape("path", { class: "whisker", d: `M${at(topics) - 4} ${from}h8m-4 0V${to}m-4 0h8` }));
    }
  }
  const line = curveLine(measure, points.map((point) => [at(point.topics), y(point[measure])]), Infinity);
  line.querySelectorAll("circle").forEach((dot, i) => dot.append(tooltip(`K = ${points[i].topics}: ${decimal(points[i][measure], 3)}`)));
  panel.add(line);
}

function drawSweep(drawing) {
  const { points } = data.sweep;
  const reach = ({ score, scoreError, differenceError }) =>
    score === null ? [] : [-2, 2].map((side) => score + side * Math.max(scoreError, differenceError));
  const axes = {
    score: roundAxis("Held-out score (nats per word)", points.flatMap(reach), 4),
    coherence: roundAxis("Coherence (NPMI)", points.map(({ coherence }) => coherence), 4, { leastStep: 0.005 }),
    shareStable: { title: "Stable topics", low: 0, high: 1, ticks: roundTicks(0, 1, 0.25, inPercent) },
  };
  const gap = 14;
  const isRow = drawing.width >= 600;
  Object.entries(axes).forEach(([measure, up], i) => {
    const panel = new Drawing(isRow ? (drawing.width - 2 * gap) / 3 : drawing.width);
    const [left, top] = isRow ? [i * (panel.width + gap), 0] : [0, drawing.height];
    drawSweepPanel(panel, measure, up);
    drawing.add(filled(panel.group, { transform: `translate(${left} ${top})` }, []));
    drawing.height = Math.max(drawing.height, top + panel.height + 4);
  });
  drawing.legend([
    [shape("path", { class: "choice", d: "M0 -7v14" }), `Chosen: K = ${data.model.topics}`],
    [swatch("band"), "±2 standard errors of the score"],
    [shape("path", { class: "whisker", d: "M-4 -5h8m-4 0v10m-4 0h8" }), "±2 of its difference from the best"],
  ]);
}

function showSweep() {
  byId("curve-title").textContent = "The choice of K";
  byId("curve-hint").textContent =
    "Each point pools the runs of one K, and higher is better. All runs are scored on the same documents, so judge a gap by the error of the difference.";
  showFigure("curve", () => "The choice of K", drawSweep)();
}
