// The training curve, and the held-out one where the model has it.
"use strict";

/** Round values that cover `values`, about `count` steps apart. */
function axisTicks(values, count, leastStep) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const step = roundStep(Math.max((1.8 * (high - low)) / count, leastStep));
  const first = Math.floor(low / step);
  const steps = Math.max(Math.ceil(high / step) - first, 1);
  return Array.from({ length: steps + 1 }, (_, i) => (first + i) * step);
}

function drawCurves(svg, curves) {
  const { clientWidth: width, clientHeight: height } = svg;
  const points = curves.flatMap((curve) => curve.points);
  const lastStep = Math.max(...points.map(([step]) => step), 1);
  const steps = axisTicks([0, lastStep], Math.max(width / 110, 2), 1).filter((step) => step <= lastStep);
  const scores = axisTicks(points.map(([, score]) => score), 3, 0.01);
  const [left, right, top, bottom] = [44, width - 22, 8, height - 20];
  const x = (step) => left + ((right - left) * step) / lastStep;
  const y = (score) => bottom - ((bottom - top) * (score - scores[0])) / (scores.at(-1) - scores[0]);

  svg.replaceChildren();
  for (const score of scores) {
    const label = decimal(score, scores[1] - scores[0] < 0.09 ? 2 : 1);
    svg.append(
      shape("line", { class: "grid", x1: left, x2: right, y1: y(score), y2: y(score) }),
      shape("text", { x: left - 6, y: y(score) + 4, "text-anchor": "end" }, label),
    );
  }
  for (const step of steps) {
    svg.append(shape("text", { x: x(step), y: height - 4, "text-anchor": "middle" }, step === 0 ? "step 0" : whole(step)));
  }
  for (const curve of curves) {
    const pixels = curve.points.map(([step, score]) => [x(step), y(score)]);
    const dots = pixels.length > 30 ? [] : pixels.map(([cx, cy]) => shape("circle", { cx, cy, r: 2.5 }));
    svg.append(shape("g", { class: curve.kind }, shape("polyline", { points: pixels.join(" ") }), ...dots));
  }
}

function showCurves() {
  const svg = byId("curve");
  const curves = [
    { kind: "training", name: "Training batches", ...data.training },
    { kind: "validation", name: "Held-out words", ...data.validation },
  ].filter((curve) => curve.points.length > 0);
  if (curves.length === 0) {
    svg.remove();
    byId("curve-legend").textContent = "The model records no training steps.";
    return;
  }
  const keys = curves.map(({ kind, name, points, rowsPerPoint }) => {
    const thinning = rowsPerPoint > 1 ? ` (means of ${whole(rowsPerPoint)})` : "";
    return element("span", { class: kind }, `${name}${thinning}, ending at ${decimal(points.at(-1)[1], 3)}`);
  });
  byId("curve-legend").append(...keys);
  svg.setAttribute("aria-label", keys.map((key) => key.textContent).join(". "));
  new ResizeObserver(() => drawCurves(svg, curves)).observe(svg);
}
