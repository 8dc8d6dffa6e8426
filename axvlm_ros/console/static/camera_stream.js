// One camera's socket. It asks for a frame only when the last is painted, so none can queue.

import { abandon, openSocket } from './connection.js';

const RETRY_MS = 500;
const SILENT_AFTER_MS = 7000; // The console answers within about a second.

export class CameraStream {
  /** Why there is no picture, in the console's words. */
  problem = '';
  /** The wait before it asks for the next frame. */
  pauseMs = 0;
  #name;
  #paint;
  #socket = null;
  #timer;
  #isWanted = false;
  #header;
  #frameTime = -Infinity;

  /** `paint` takes an ImageBitmap, and its frame's `{width, height, rotate}` on the camera. */
  constructor(name, paint) {
    this.#name = name;
    this.#paint = paint;
  }

  /** Seconds since its last frame reached the console; Infinity if it has had none. */
  get age() {
    return performance.now() / 1000 - this.#frameTime;
  }

  /** The console subscribes to the camera only while some page wants it. */
  set isWanted(isWanted) {
    if (isWanted === this.#isWanted) return;
    this.#isWanted = isWanted;
    if (isWanted) this.#open();
    else this.#close();
  }

  #open() {
    const socket = (this.#socket = openSocket(`camera/${encodeURIComponent(this.#name)}`));
    socket.onopen = () => this.#askForNext();
    socket.onmessage = ({ data }) => {
      if (data instanceof Blob) this.#onFrame(socket, data);
      else this.#onHeader(JSON.parse(data));
    };
    socket.onclose = () => this.#reopen();
    this.#after(SILENT_AFTER_MS, () => this.#reopen());
  }

  #close() {
    clearTimeout(this.#timer);
    if (this.#socket) abandon(this.#socket);
    this.#socket = null;
    this.#frameTime = -Infinity;
    this.problem = '';
  }

  #reopen() {
    this.#close();
    this.#after(RETRY_MS, () => this.#open());
  }

  #askForNext() {
    this.#socket.send('next');
    this.#after(SILENT_AFTER_MS, () => this.#reopen());
  }

  #onHeader(header) {
    this.#header = header;
    if (header.width) return; // Its JPEG follows.
    this.problem = header.problem ?? this.problem;
    this.#askForNext();
  }

  async #onFrame(socket, jpeg) {
    const bitmap = await createImageBitmap(jpeg).catch(() => null);
    await new Promise(requestAnimationFrame);
    if (socket !== this.#socket) return bitmap?.close();
    this.problem = bitmap ? '' : 'This browser could not decode the frame.';
    if (bitmap) {
      this.#frameTime = performance.now() / 1000 - this.#header.age;
      this.#paint(bitmap, this.#header);
    }
    this.#after(this.pauseMs, () => this.#askForNext());
  }

  #after(milliseconds, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, milliseconds);
  }
}
