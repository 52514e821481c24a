// The search cuts its snippets from a page's source, where mathematics is still LaTeX.
document.addEventListener("DOMContentLoaded", () => {
  if (typeof Search === "undefined") return;
  const marks = { msub: ["_"], msup: ["^"], msubsup: ["_", "^"] };
  const text = (node) => {
    if (!node.children.length) return node.textContent.replace(/[\u2061-\u2064]/g, "");
    const [base, ...rest] = [...node.children].map(text);
    if (node.localName === "mover" && rest[0] === "^") return `${base}\u0302`; // a hat
    const mark = marks[node.localName];
    if (!mark) return base + rest.join(node.localName === "mfrac" ? "/" : "");
    const script = (each, k) => {
      if ("′∗".includes(each)) return each; // these are raised already
      return mark[k] + (each.length > 1 ? `(${each})` : each);
    };
    return base + rest.map(script).join("");
  };
  const plain = (latex) => text(new DOMParser().parseFromString(MathJax.tex2mml(latex), "text/html").body);
  const htmlToText = Search.htmlToText;
  Search.htmlToText = (...page) =>
    htmlToText(...page)
      .replace(/\\\((.*?)\\\)/gs, (_, latex) => plain(latex))
      .replace(/\\\[.*?\\\]/gs, " … ");
  // The first query waits for MathJax.
  const query = Search.query;
  Search.query = (words) => MathJax.startup.promise.then(() => query(words));
});
