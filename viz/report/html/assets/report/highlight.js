// Colours one line of Python, and tells the style sheet how far it is indented.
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
  code.style.setProperty("--indent", text.length - text.trimStart().length);
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(pythonToken)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    parts.push(text.slice(done, match.index), html("span", { class: "token-" + kind }, match[0]));
    done = match.index + match[0].length;
  }
  code.replaceChildren(...parts, text.slice(done));
}
