// Builds elements from text alone, so that nothing a person typed is ever read as markup.

const SVG_TAGS = new Set(["svg", "path", "rect", "circle", "text"]);

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = SVG_TAGS.has(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name);
  if (classes.length) element.setAttribute("class", classes.join(" ").trim());
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "onclick") element.onclick = value;
    else if (value === true) element.setAttribute(key, "");
    else if (value !== false && value != null) element.setAttribute(key, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

// Changes `old` into `fresh` in place: a button that is replaced under a finger loses the tap.
// A button whose words change is replaced, so that a tap on Stop can never land on Feed.
export function morph(old, fresh) {
  const reworded = old.nodeName === "BUTTON" && old.textContent !== fresh.textContent;
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id || reworded) {
    old.replaceWith(fresh);
  } else if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else {
    old.onclick = fresh.onclick;
    for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
    freshes.forEach((child, index) => (olds[index] ? morph(olds[index], child) : old.append(child)));
    olds.slice(freshes.length).forEach((child) => child.remove());
  }
}

export const redraw = () => dispatchEvent(new Event("redraw"));
