/** Between times and positions across a canvas. */
import type { Span } from "../data/format";

export class Scale {
  readonly timePerPixel: number;

  constructor(
    readonly span: Span,
    readonly width: number,
  ) {
    this.timePerPixel = (span.to - span.from) / width;
  }

  x(time: number): number {
    return (time - this.span.from) / this.timePerPixel;
  }

  /** Canvases draw badly at huge coordinates. */
  nearX(time: number): number {
    return Math.max(-4, Math.min(this.width + 4, this.x(time)));
  }

  time(x: number): number {
    return this.span.from + x * this.timePerPixel;
  }
}

export function zoomed(span: Span, factor: number, about: number): Span {
  return { from: about - (about - span.from) * factor, to: about + (span.to - about) * factor };
}

export function shifted(span: Span, by: number): Span {
  return { from: span.from + by, to: span.to + by };
}
