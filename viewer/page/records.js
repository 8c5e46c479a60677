// Reads the records that src/report/page_data.hpp describes.

export const Tag = Object.freeze({
  about: 0,
  registerInfo: 1,
  source: 2,
  function: 3,
  instruction: 4,
  slotLabel: 5,
  zoneLabel: 6,
  step: 7,
  assignment: 8,
  frameBegins: 9,
  frameEnds: 10,
  slotBegins: 11,
  slotReading: 12,
  slotEnds: 13,
  store: 14,
  output: 15,
  note: 16,
  span: 17,
  totals: 18,
});

/** @param {string} base64 */
export async function unpack(base64) {
  const characters = atob(base64);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  const plain = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));

  // A gzip stream ends with the size of its contents.
  const all = new Uint8Array(new DataView(bytes.buffer).getUint32(bytes.length - 4, true));
  const pieces = plain.getReader();
  for (let size = 0; ; ) {
    const { value } = await pieces.read();
    if (!value) return all;
    all.set(value, size);
    size += value.length;
  }
}

const utf8 = new TextDecoder("utf-8", { fatal: true });
const latin1 = new TextDecoder("latin1");

export class Cursor {
  /** @param {Uint8Array} data */
  constructor(data, offset = 0) {
    this.data = data;
    this.offset = offset;
  }

  number() {
    let byte = this.data[this.offset++];
    let value = byte & 0x7f;
    for (let scale = 0x80; byte >= 0x80; scale *= 0x80) {
      byte = this.data[this.offset++];
      value += (byte & 0x7f) * scale;
    }
    return value;
  }

  /** An id, or -1 for none. */
  optional() {
    return this.number() - 1;
  }

  flag() {
    return this.number() !== 0;
  }

  bytes() {
    const size = this.number();
    return this.data.subarray(this.offset, (this.offset += size));
  }

  /** What is not UTF-8 was most likely saved as Latin-1. */
  text() {
    const bytes = this.bytes();
    try {
      return utf8.decode(bytes);
    } catch {
      return latin1.decode(bytes);
    }
  }

  /** Passes over a text, and returns where it is. */
  skipText() {
    const start = this.offset;
    const size = this.number();
    this.offset += size;
    return start;
  }
}
