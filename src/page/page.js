// Gives each figure two links that save it. The page is complete without them.
"use strict";
for (const figure of document.querySelectorAll("figure")) {
  const name = figure.dataset.name.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-/, "");
  const files = [
    ["svg", "image/svg+xml", new XMLSerializer().serializeToString(figure.querySelector("svg"))],
    ["csv", "text/csv", figure.querySelector("pre").textContent],
  ];
  const caption = figure.appendChild(document.createElement("figcaption"));
  for (const [ending, type, text] of files) {
    const link = caption.appendChild(document.createElement("a"));
    link.textContent = `Save ${ending.toUpperCase()}`;
    link.download = `${name}.${ending}`;
    link.href = `data:${type};charset=utf-8,${encodeURIComponent(text)}`;
  }
}
