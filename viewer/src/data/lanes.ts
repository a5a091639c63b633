/** Keeps decoded chunks, and chooses those that draw a lane at a zoom level. */
import { type Chunk, decodeChunk } from "./chunk";
import { type ChunkEntry, type Lane, LEFT_OUT, type Level, type ResourceId, type Span } from "./format";
import { loadBytes } from "./resources";

/** About 250 MB of full chunks. */
const MAX_CACHED_ITEMS = 5_000_000;
/** More would hold up frames with decoding, for views that the reader has already left. */
const MAX_LOADS_FOR_DRAWING = 24;

const cached = new Map<ResourceId, Chunk>();
const loading = new Map<ResourceId, Promise<Chunk>>();
const listeners: (() => void)[] = [];
let cachedItems = 0;

export function onChunkLoaded(listener: () => void): void {
  listeners.push(listener);
}

function remember(id: ResourceId, chunk: Chunk): void {
  cached.set(id, chunk);
  cachedItems += chunk.length;
  for (const [oldest, { length }] of cached) {
    if (cachedItems <= MAX_CACHED_ITEMS) break;
    cached.delete(oldest);
    cachedItems -= length;
  }
}

function recall(id: ResourceId): Chunk | undefined {
  const chunk = cached.get(id);
  if (chunk) {
    cached.delete(id);
    cached.set(id, chunk);
  }
  return chunk;
}

export async function loadChunk(id: ResourceId): Promise<Chunk> {
  const known = recall(id) ?? loading.get(id);
  if (known) return known;
  const promise = loadBytes(id).then((bytes) => {
    const chunk = decodeChunk(bytes);
    loading.delete(id);
    remember(id, chunk);
    for (const listener of listeners) listener();
    return chunk;
  });
  loading.set(id, promise);
  return promise;
}

export function entriesIn(level: Level, span: Span): ChunkEntry[] {
  return level.chunks.filter(([, from, to]) => from <= span.to && to >= span.from);
}

export interface Drawable {
  chunks: Chunk[];
  /** False while better chunks are on their way. */
  settled: boolean;
}

/** The coarsest level that is still exact to a pixel, or a coarser one while that loads or where it was left out. */
export function drawableChunks(lane: Lane, span: Span, timePerPixel: number): Drawable {
  const { levels } = lane;
  let index = 0;
  while (index + 1 < levels.length && levels[index + 1].resolution <= timePerPixel) index++;
  let settled = true;
  for (; index < levels.length; index++) {
    const ids = entriesIn(levels[index], span).map(([id]) => id);
    if (ids.includes(LEFT_OUT)) continue;
    const chunks = ids.map(recall);
    if (chunks.every((chunk) => chunk !== undefined)) return { chunks, settled };
    if (settled || index === levels.length - 1)
      for (const id of ids) if (!cached.has(id) && loading.size < MAX_LOADS_FOR_DRAWING) void loadChunk(id);
    settled = false;
  }
  return { chunks: [], settled };
}
