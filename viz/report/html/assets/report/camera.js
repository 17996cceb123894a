// Which part of a drawing is in sight. A camera is the drawing's point at the stage's top left corner, and a
// scale. The state's `view` is a camera, "fit", or null to frame what matters. `stage` is a size in pixels.

const readableScale = 0.9;
const largestScale = 4;
const stageMargin = 14;

const isBox = (item) => item.kind === "box" || item.kind === "closed";

function fittingScale(drawing, stage) {
  return Math.min(1.25, stage.width / drawing.width, stage.height / drawing.height);
}

// As nearly on a rectangle as it can be without empty space beside the drawing. Of one that is too large, the
// top left part is shown, where its names begin.
function cameraOn(rect, scale, drawing, stage) {
  const corner = (start, length, whole, pixels) => {
    const room = pixels / scale;
    if (whole <= room) return (whole - room) / 2;
    return clamp(length <= room ? start + (length - room) / 2 : start - stageMargin, 0, whole - room);
  };
  return {
    x: corner(rect.x, rect.width, drawing.width, stage.width),
    y: corner(rect.y, rect.height, drawing.height, stage.height),
    scale,
  };
}

// The whole drawing if it can be read so, and otherwise the part around `rect`.
function framing(rect, drawing, stage) {
  const whole = fittingScale(drawing, stage);
  const part = Math.min(stage.width / drawing.width, stage.height / rect.height);
  const scale = whole >= readableScale ? whole : clamp(part, readableScale, 1);
  return cameraOn(rect, scale, drawing, stage);
}

// The least move that brings a rectangle into sight. Where it is too large, its top left corner wins.
function revealing(rect, camera, stage) {
  const margin = stageMargin / camera.scale;
  const corner = (now, start, length, pixels) =>
    Math.min(start - margin, Math.max(now, start + length + margin - pixels / camera.scale));
  return {
    x: corner(camera.x, rect.x, rect.width, stage.width),
    y: corner(camera.y, rect.y, rect.height, stage.height),
    scale: camera.scale,
  };
}

// The stage is never blank: the middle of some box stays in sight.
function bounded(camera, drawing, stage) {
  const scale = clamp(camera.scale, fittingScale(drawing, stage) / 2, largestScale);
  const wanted = { ...camera, scale };
  const distance = (other) => Math.hypot(other.x - wanted.x, other.y - wanted.y);
  const candidates = drawing.items
    .filter(isBox)
    .map(({ bounds: [x, y, width, height] }) =>
      revealing({ x: x + width / 2, y: y + height / 2, width: 0, height: 0 }, wanted, stage),
    );
  return candidates.reduce(
    (best, other) => (distance(other) < distance(best) ? other : best),
    candidates[0] ?? wanted,
  );
}

function cameraFor(view, subject, drawing, stage) {
  if (view === "fit") return cameraOn(subject, fittingScale(drawing, stage), drawing, stage);
  return view ? bounded(view, drawing, stage) : framing(subject, drawing, stage);
}

function panned({ x, y, scale }, right, down) {
  return { x: x - right / scale, y: y - down / scale, scale };
}

// What lies at `point` of the stage stays there.
function zoomed(camera, factor, point, drawing, stage) {
  const scale = clamp(camera.scale * factor, fittingScale(drawing, stage) / 2, largestScale);
  const shift = 1 / camera.scale - 1 / scale;
  return { x: camera.x + point.x * shift, y: camera.y + point.y * shift, scale };
}

function showsWhole(camera, drawing, stage) {
  const fits = (corner, length, pixels) => corner <= 1 && corner + pixels / camera.scale >= length - 1;
  return fits(camera.x, drawing.width, stage.width) && fits(camera.y, drawing.height, stage.height);
}
