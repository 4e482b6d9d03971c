// What Emscripten writes into engine.js. The other members are the C functions, each with a "_" first.
export interface Module {
  HEAPU8: Uint8Array;
  FS: { readFile(path: string): Uint8Array };
  UTF8ToString(address: number): string;
  stringToNewUTF8(text: string): number;
  [name: string]: any;
}

export default function createEngine(): Promise<Module>;
