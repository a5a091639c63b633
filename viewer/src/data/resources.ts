/** Fetches the page's compressed resources: from its own elements, or from `cprof view --serve`. */
import type { ResourceId } from "./format";

const served = document.documentElement.dataset["source"] === "server";

const parsed = new Promise<void>((resolve) => {
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", () => resolve());
  else resolve();
});

/** The script runs while the browser is still reading the file, so an element is whole only once another follows. */
async function embeddedText(id: ResourceId): Promise<string> {
  for (;;) {
    const finished = document.readyState !== "loading";
    const element = document.getElementById(`r${id}`);
    if (element?.nextElementSibling) return element.textContent ?? "";
    if (finished) throw new Error("this file is cut short; copy it again");
    await Promise.race([parsed, new Promise((resolve) => setTimeout(resolve, 10))]);
  }
}

async function embedded(id: ResourceId): Promise<ReadableStream> {
  const text = atob(await embeddedText(id));
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new ReadableStream({
    start(controller) {
      controller.enqueue(bytes);
      controller.close();
    },
  });
}

async function fetched(id: ResourceId): Promise<ReadableStream> {
  const response = await fetch(`r${id}`).catch(() => null);
  if (!response?.ok || !response.body) throw new Error("cprof view --serve has stopped; start it again");
  return response.body;
}

async function inflated(id: ResourceId): Promise<Response> {
  const stream = await (served ? fetched(id) : embedded(id));
  return new Response(stream.pipeThrough(new DecompressionStream("deflate")));
}

export async function loadBytes(id: ResourceId): Promise<Uint8Array> {
  return new Uint8Array(await (await inflated(id)).arrayBuffer());
}

const documents = new Map<ResourceId, Promise<unknown>>();

export function loadJson<T>(id: ResourceId): Promise<T> {
  let loading = documents.get(id);
  if (!loading) {
    loading = inflated(id).then((response) => response.json());
    documents.set(id, loading);
  }
  return loading as Promise<T>;
}
