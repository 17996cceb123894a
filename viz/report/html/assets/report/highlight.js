// Colours one line of Python. It makes only text nodes, so the code stays text.
const pythonToken = new RegExp(
  [
    /(?<comment>#.*)/,
    /(?<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')/,
    /(?<number>\b\d[\d_]*\.?\d*(?:e[+-]?\d+)?)/,
    /\b(?<keyword>and|as|assert|break|class|continue|def|del|elif|else|except|finally|for|from|if|import|in|is|lambda|not|or|pass|raise|return|try|while|with|yield|None|True|False)\b/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

function highlight(code) {
  const text = code.textContent;
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(pythonToken)) {
    const span = document.createElement("span");
    span.className = "token-" + Object.keys(match.groups).find((kind) => match.groups[kind]);
    span.textContent = match[0];
    parts.push(text.slice(done, match.index), span);
    done = match.index + match[0].length;
  }
  code.replaceChildren(...parts, text.slice(done));
}
