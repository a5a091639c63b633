/** The causes of the `gpu-idle` table, in words and colours. */
import { sentence } from "./units";

export interface Cause {
  title: string;
  colour: number;
}

/** Warm for what a change to the job could cure, grey for the rest. */
const CAUSES = new Map<string, Cause>([
  ["waiting-for-data", { title: "Waiting for data", colour: 0xf9a867 }],
  ["python-and-launch", { title: "Python and launches", colour: 0xeadfae }],
  ["sync", { title: "Synchronising", colour: 0xeba6cd }],
  ["communication", { title: "Communication", colour: 0xc9a2f0 }],
  ["compilation", { title: "Compiling", colour: 0xd9b38c }],
  ["cpu-throttling", { title: "CPU throttling", colour: 0xf58a7a }],
  ["another-process", { title: "Another process", colour: 0xe8c547 }],
  ["startup", { title: "Start-up", colour: 0xc3cad6 }],
  ["not-captured", { title: "Not recorded", colour: 0xd5d9e0 }],
  ["shutdown", { title: "Shutdown", colour: 0xb1b9c7 }],
]);
const SEPARATOR = " · ";

/** Takes a cause's id, or the name of an idle block, which is the id and a place. */
export function causeOf(name: string): Cause {
  const [id] = name.split(SEPARATOR);
  return CAUSES.get(id) ?? { title: sentence(id), colour: 0xd5d9e0 };
}

export function idleLabel(name: string): string {
  return [causeOf(name).title, ...name.split(SEPARATOR).slice(1)].join(SEPARATOR);
}
