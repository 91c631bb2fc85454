// The camera's region, drawn with a finger or a mouse on its whole picture.

import { fetchFrame } from "../base/board.js";
import { h } from "../base/dom.js";
import { t } from "../base/language.js";

const [LEAST_SIDE, RETRY_MS] = [0.05, 1000];

export function regionInput({ name, label, value, tank }) {
  const input = h("input", { name, value, "aria-label": label, autocomplete: "off" });
  const [image, shade, box] = [h("img", { alt: "", draggable: "false" }), h("path.shade"), h("path.box")];
  const picture = h("div.region", { hidden: true }, image, h("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, shade, box));
  const waiting = h("p.quiet", {}, t("Waiting for the camera's picture…"));

  function draw() {
    const edges = input.value.split(/[\s,]+/).map(Number);
    const [left, top, right, bottom] = edges.length === 4 && edges.every(Number.isFinite) ? edges : [0, 0, 1, 1];
    box.setAttribute("d", `M${left},${top}H${right}V${bottom}H${left}Z`);
    shade.setAttribute("d", `M0,0H1V1H0Z${box.getAttribute("d")}`);
  }

  function place({ clientX, clientY }) {
    const { x, y, width, height } = image.getBoundingClientRect();
    return [(clientX - x) / width, (clientY - y) / height].map((share) => Math.min(1, Math.max(0, share)));
  }

  let from = null;
  picture.addEventListener("pointerdown", (event) => (picture.setPointerCapture(event.pointerId), (from = place(event))));
  picture.addEventListener("lostpointercapture", () => (from = null));
  picture.addEventListener("pointermove", (event) => {
    const to = from && place(event);
    if (!to || to.some((share, axis) => Math.abs(share - from[axis]) < LEAST_SIDE)) return;
    input.value = [Math.min, Math.max].flatMap((end) => [0, 1].map((axis) => end(from[axis], to[axis]).toFixed(2))).join(", ");
    input.dispatchEvent(new Event("input", { bubbles: true }));
  });
  input.addEventListener("input", draw);
  image.addEventListener("load", () => URL.revokeObjectURL(image.src));

  const fetchPicture = () =>
    fetchFrame({ tank, whole: 1 }).then(
      ({ url }) => ([image.src, picture.hidden, waiting.hidden] = [url, false, true]),
      () => input.isConnected && setTimeout(fetchPicture, RETRY_MS),
    );
  fetchPicture();
  draw();
  return h("div.field", {}, waiting, picture, input, h("small", {}, t("Left, top, right and bottom, from 0 to 1.")));
}
