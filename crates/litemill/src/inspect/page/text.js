// Elements and figures. Whatever comes from a model enters the page here, and only as text.

const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) {
    if (child) element.append(typeof child === "string" ? printable(child) : child);
  }
  return element;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(byId("view").namespaceURI, tag), attributes, children);

function replace(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

/** Control characters would be unseen, or turn the text around. */
const printable = (text) =>
  text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

const clip = (text, length) => (text.length > length ? `…${text.slice(1 - length)}` : text);
const grouped = (number) => number.toLocaleString("en");
const counted = (number, thing) => `${grouped(number)} ${thing}${number === 1 ? "" : "s"}`;

function scaled(number, unit = "") {
  const power = Math.min(6, Math.floor(Math.log10(Math.max(1, number)) / 3));
  return `${Number((number / 1000 ** power).toPrecision(3))} ${["", ..."kMGTPE"][power]}${unit}`.trim();
}

const amount = (metric, number) => scaled(number, metric === "bytes" ? "B" : "");
const shapeOf = (tensor) => (tensor.shape?.length ? tensor.shape.join("×") : tensor.type);
