/** Draws a call tree as rows of buttons, callers above. Only what is wide enough to see becomes an element. */
import { colourOf, cssColour } from "../colours";
import { el, facts, fill } from "../dom";
import { hideTooltip, showTooltip } from "../shell/tooltip";
import { shortNameOf } from "../text/names";
import { formatShare, formatTime } from "../text/units";
import { type Call, longestFirst } from "./tree";

const ROW_HEIGHT = 19;
const NARROWEST_SHARE = 0.001;
const NARROWEST_LABELLED = 0.015;

function nameOf(call: Call): string {
  return call.frame ? shortNameOf(call.frame[2], call.frame[0]) : "All";
}

export class FlameGraph {
  readonly element = el("div", { class: "flames" });
  private focus: Call;
  private search = "";

  constructor(private readonly root: Call) {
    this.focus = root;
  }

  private matches({ frame }: Call): boolean {
    return frame !== null && `${frame[0]} ${frame[1]}`.toLowerCase().includes(this.search);
  }

  /** The time inside the functions that the search matches. */
  matchedTime(): number {
    let time = 0;
    for (const pending = [this.root]; pending.length;) {
      const call = pending.pop() as Call;
      if (this.matches(call)) time += call.total;
      else for (const child of call.children.values()) pending.push(child);
    }
    return time;
  }

  private describe(event: MouseEvent, call: Call): void {
    const figure = (time: number): string => `${formatTime(time)} (${formatShare(time / this.root.total)})`;
    const figures = facts([
      ["Total", figure(call.total)],
      ["Itself", figure(call.self)],
    ]);
    showTooltip(
      event,
      el("b", {}, call.frame?.[0] ?? nameOf(call)),
      el("small", {}, call.frame?.[1]),
      figures,
    );
  }

  private block(call: Call, depth: number, left: number, width: number): HTMLElement {
    const colour = call.frame ? cssColour(colourOf(call.frame[2], call.frame[0])) : "#c3cad6";
    const labelled = width > NARROWEST_LABELLED;
    return el(
      "button",
      {
        type: "button",
        class: this.search && !this.matches(call) ? "unmatched" : undefined,
        style: `top:${depth * ROW_HEIGHT}px;left:${left * 100}%;width:${width * 100}%;background:${colour}`,
        tabindex: labelled ? 0 : -1,
        "data-total": call.total,
        "aria-current": call === this.focus && "true",
        onpointermove: (event: MouseEvent) => this.describe(event, call),
        onpointerleave: hideTooltip,
        onclick: () => {
          this.focus = call;
          this.show(this.search);
          this.element.querySelector<HTMLElement>("[aria-current]")?.focus({ preventScroll: true });
        },
      },
      labelled && [nameOf(call), el("small", {}, formatTime(call.total))],
    );
  }

  show(search: string): void {
    this.search = search.toLowerCase();
    const callers = [];
    for (let call = this.focus.parent; call; call = call.parent) callers.unshift(call);
    const blocks = callers.map((call, depth) => this.block(call, depth, 0, 1));
    let deepest = 0;
    for (const pending = [{ call: this.focus, depth: callers.length, left: 0 }]; pending.length;) {
      const { call, depth, left } = pending.pop() as (typeof pending)[number];
      blocks.push(this.block(call, depth, left, call.total / this.focus.total));
      deepest = Math.max(deepest, depth);
      let at = left;
      const children = [];
      for (const child of longestFirst(call)) {
        if (child.total < this.focus.total * NARROWEST_SHARE) break;
        children.unshift({ call: child, depth: depth + 1, left: at });
        at += child.total / this.focus.total;
      }
      pending.push(...children);
    }
    hideTooltip();
    this.element.style.height = `${(deepest + 1) * ROW_HEIGHT}px`;
    fill(this.element, blocks);
  }
}
