/** Reduces a lane to one sum for each pixel, so that what is drawn depends on pixels and not on events. */
import { type Chunk, firstReaching } from "../data/chunk";
import { type FilterBits, MARK_SHIFT, MERGED } from "../data/format";
import type { Labels } from "./labels";
import type { Scale } from "./scale";

/** Anything at all in a pixel shows this strongly; the rest of its opacity is the share that was busy. */
const FAINTEST = 72;
const UNMATCHED = 0x9a948e;
/** Blocks this wide end a pixel early, which tells neighbours apart. */
const SEPARATED = 5;

export class Density {
  width = 0;
  /** The share of each pixel's time that was filled. */
  cover = new Float32Array(0);
  /** A counter's value times `cover`, and its highest value. */
  sum = new Float32Array(0);
  peak = new Float32Array(0);
  private colour = new Uint32Array(0);

  private reset(width: number): void {
    if (width !== this.width) {
      this.width = width;
      [this.cover, this.sum, this.peak] = [0, 1, 2].map(() => new Float32Array(width + 1));
      this.colour = new Uint32Array(width + 1);
    }
    for (const column of [this.cover, this.sum, this.peak, this.colour]) column.fill(0);
  }

  /** Gives each pixel the colour of what filled most of it. What matches the search wins over all else. */
  addBlocks(
    chunks: Chunk[],
    scale: Scale,
    filters: FilterBits,
    labels: Labels,
    matches: Uint8Array | null,
  ): void {
    this.reset(scale.width);
    const { cover, colour, peak: strongest, width } = this;
    const { from, to } = scale.span;
    const perTime = 1 / scale.timePerPixel;
    const hiding = filters << MARK_SHIFT;
    for (const chunk of chunks) {
      const { start, end, flags, kind, name, slack, length } = chunk;
      for (let i = firstReaching(chunk, from); i < length && start[i] <= to; i++) {
        if (flags[i] & hiding || end[i] < from) continue;
        const left = Math.max(0, (start[i] - from) * perTime);
        let right = (end[i] - from) * perTime;
        // Zoomed out, nearly every item lies within one pixel.
        if (matches === null && (left | 0) === Math.floor(right) && right > left) {
          const x = left | 0;
          const share = (right - left) * (1 - slack[i] / 255);
          cover[x] += share;
          if (share >= strongest[x]) {
            strongest[x] = share;
            colour[x] = labels.pixel(kind[i], name[i]);
          }
          continue;
        }
        if (!(flags[i] & MERGED)) right += right - left > SEPARATED ? -1 : end[i] === start[i] ? 1 : 0;
        right = Math.min(right, width);
        const busy = 1 - slack[i] / 255;
        const matched = matches !== null && matches[name[i]] === 1;
        const pixel = matches && !matched ? UNMATCHED : labels.pixel(kind[i], name[i]);
        const emphasis = matches && !matched ? 0.15 : 1;
        for (let x = left | 0; x <= right; x++) {
          const share = (Math.min(right, x + 1) - Math.max(left, x)) * busy;
          cover[x] += matched ? 1 : share * emphasis;
          const strength = matched ? 2 + share : share;
          if (strength >= strongest[x]) {
            strongest[x] = strength;
            colour[x] = pixel;
          }
        }
      }
    }
  }

  writePixels(pixels: Uint32Array, offset: number): void {
    const { cover, colour, width } = this;
    for (let x = 0; x < width; x++)
      pixels[offset + x] =
        colour[x] && colour[x] | ((FAINTEST + Math.min(1, cover[x]) * (255 - FAINTEST)) << 24);
  }

  addValues(chunks: Chunk[], scale: Scale, filters: FilterBits): void {
    this.reset(scale.width);
    const { cover, sum, peak, width } = this;
    const { from, to } = scale.span;
    for (const chunk of chunks) {
      const { start, end, flags, slack, value, length } = chunk;
      for (let i = firstReaching(chunk, from); i < length && start[i] <= to; i++) {
        if (flags[i] & (filters << MARK_SHIFT)) continue;
        const left = Math.max(0, scale.x(start[i]));
        const right = Math.min(width, scale.x(end[i]));
        const highest = flags[i] & MERGED ? chunk.peak[i] : value[i];
        for (let x = left | 0; x < right; x++) {
          const share = (Math.min(right, x + 1) - Math.max(left, x)) * (1 - slack[i] / 255);
          cover[x] += share;
          sum[x] += share * value[i];
          peak[x] = Math.max(peak[x], highest);
        }
      }
    }
  }
}

/** Fills the area under a curve whose values run from 0 to 1. */
export function fillArea(
  context: CanvasRenderingContext2D,
  width: number,
  top: number,
  height: number,
  valueAt: (x: number) => number,
): void {
  const bottom = top + height;
  let level = 0;
  context.beginPath();
  context.moveTo(0, bottom);
  for (let x = 0; x <= width; x++) {
    const value = x < width ? Math.min(1, valueAt(x)) : 0;
    const next = value > 0 ? Math.max(1, Math.round(value * height)) : 0;
    if (next === level) continue;
    context.lineTo(x, bottom - level);
    context.lineTo(x, bottom - (level = next));
  }
  context.fill();
}
