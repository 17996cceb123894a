// Turns the shapes of a scene into SVG. Colours are left to the style sheet, so both themes share them.

const rectOf = ([x, y, width, height]) => ({ x, y, width, height });

function styleAttributes({ fill, stroke, width, dash, opacity }) {
  return {
    class: [fill && "f-" + fill, stroke && "s-" + stroke].filter(Boolean).join(" "),
    "stroke-width": width,
    "stroke-dasharray": dash > 0 && dash,
    opacity: opacity < 1 && opacity,
  };
}

function paintShape(shape) {
  if (shape.rect)
    return svg("rect", { ...rectOf(shape.rect), rx: shape.radius, ...styleAttributes(shape.style) });
  if (shape.points) {
    const [start, curves] = [shape.points.slice(0, 2), shape.points.slice(2)];
    const d = curves.length > 0 && `M${start}C${curves}${shape.closed ? "Z" : ""}`;
    return svg("path", { d, ...styleAttributes(shape.style) });
  }
  const [x, y, textLength, size] = shape.at;
  return svg(
    "text",
    { x, y, textLength, "font-size": size, "font-weight": shape.bold && "bold", class: "f-" + shape.ink },
    shape.text,
  );
}

function paintItem({ kind, tooltip, shapes }, attributes = {}, ...extras) {
  return svg(
    "g",
    { class: kind, ...attributes },
    tooltip && svg("title", {}, tooltip),
    shapes.map(paintShape),
    extras,
  );
}

// Catches the pointer over all of an item, and shows that it is selected or has the focus.
function paintRing(bounds, margin = 0) {
  const [x, y, width, height] = bounds;
  return svg("rect", {
    class: "ring",
    x: x - margin,
    y: y - margin,
    width: width + 2 * margin,
    height: height + 2 * margin,
    rx: 2 * margin,
  });
}

function paintScene({ width, height, title }, attributes, ...children) {
  const viewBox = `0 0 ${width} ${height}`;
  return svg(
    "svg",
    { width, height, viewBox, "aria-label": title, ...attributes, class: "scene " + attributes.class },
    children,
  );
}

// Graphs are stored coloured by size.
function withoutSizeColours(item) {
  const plain = (ink) => (ink?.startsWith("scale-") ? "gradient" : ink);
  const recoloured = (shape) => {
    if (shape.style)
      return {
        ...shape,
        style: { ...shape.style, fill: plain(shape.style.fill), stroke: plain(shape.style.stroke) },
      };
    return item.kind === "edge" && shape.ink === "muted-text" ? { ...shape, ink: "gradient" } : shape;
  };
  return { ...item, shapes: item.shapes.filter((shape) => !shape.tint).map(recoloured) };
}

// Only its name and its form, for a drawing that stands in for that of another step.
function withoutNumbers(item) {
  if (item.kind === "mark") return { ...item, tooltip: undefined, shapes: [] };
  const name = item.kind === "edge" ? null : item.shapes.find((shape) => shape.at);
  const style = {
    fill: item.kind === "box" || item.kind === "closed" ? "surface" : undefined,
    stroke: "border",
    width: 1,
  };
  const forms = item.shapes
    .filter((shape) => shape.style && !shape.tint)
    .map((shape) => ({ ...shape, style }));
  return { ...item, tooltip: undefined, shapes: name ? [...forms, { ...name, ink: "text" }] : forms };
}
