/** The one box that follows the pointer. */
import { type Child, el, fill } from "../dom";

const box = el("div", { class: "tooltip", role: "tooltip", hidden: true });
const OFFSET = 14;

export function showTooltip(event: MouseEvent, ...content: Child[]): void {
  if (!box.isConnected) document.body.prepend(box);
  fill(box, content);
  box.hidden = false;
  const left = Math.min(event.clientX + OFFSET, innerWidth - box.offsetWidth - 8);
  const below = event.clientY + OFFSET;
  const top = below + box.offsetHeight > innerHeight ? event.clientY - OFFSET - box.offsetHeight : below;
  box.style.transform = `translate(${Math.max(0, left)}px, ${Math.max(0, top)}px)`;
}

export function hideTooltip(): void {
  box.hidden = true;
}
