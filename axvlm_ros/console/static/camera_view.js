// One camera on the page: its live picture, or why there is none.

import { CameraStream } from './camera_stream.js';
import { button, el, icon, setText } from './dom.js';
import { Overlay } from './overlay.js';
import { Region } from './region.js';
import { ago } from './words.js';

const LIVE_FOR = 2.5; // Seconds that a frame counts as live.
const THUMBNAIL_PAUSE_MS = 300; // Each frame costs the robot a JPEG.

export class CameraView {
  overlay = new Overlay();
  #stream;
  #canvas;
  #geometry;
  #picture;
  #selector;
  #liveness = el('span.liveness');
  #problem = el('span');
  #notice = el('p.no-picture', icon('blind'), this.#problem);

  constructor(name, onSelect) {
    this.name = name;
    this.#stream = new CameraStream(name, (bitmap, frame) => this.#paint(bitmap, frame));
    this.#canvas = el('canvas', { role: 'img', 'aria-label': `What camera ${name} sees` });
    this.#picture = el('div.picture', this.#canvas, this.overlay.boxes);
    this.region = new Region(this.#picture);
    this.#selector = button(
      'button.selector',
      onSelect,
      el('span.chip', el('b', name), ' ', this.#liveness),
    );
    const { boxesAge, caption } = this.overlay;
    this.element = el(
      'div.camera.screen',
      this.#selector,
      this.#picture,
      this.#notice,
      boxesAge,
      caption,
    );
    this.element.dataset.name = name;
  }

  set isSelected(isSelected) {
    this.element.classList.toggle('selected', isSelected);
    this.#selector.setAttribute('aria-pressed', isSelected);
    this.#picture.inert = !isSelected;
    this.#stream.pauseMs = isSelected ? 0 : THUMBNAIL_PAUSE_MS;
  }

  close() {
    this.#stream.isWanted = false;
  }

  update({ isOpen, now, state }) {
    this.#stream.isWanted = isOpen && !document.hidden;
    const { age, problem } = this.#stream;
    const isLive = !problem && age < LIVE_FOR;
    // Frames may reach us that the node refuses, as from a covered lens.
    const health = state.health.find(({ part }) => part === `camera ${this.name}`);
    const fault = health?.level === 'error' ? health.message : '';
    const waiting = age < Infinity ? `The last frame came ${ago(age)}.` : 'Waiting for a frame…';
    const words = isLive ? fault : problem || fault || waiting;

    this.element.classList.toggle('live', isLive);
    setText(this.#liveness, isLive ? 'Live' : 'Not live');
    setText(this.#problem, isOpen ? words : 'No picture without the console.');
    this.#notice.hidden = isLive && !fault;
    this.overlay.tick(now, isLive);
  }

  #paint(bitmap, frame) {
    const { width, height } = bitmap;
    const geometry = `${frame.width / frame.height} ${frame.rotate}`;
    if (geometry !== (this.#geometry ?? geometry)) {
      // They were drawn on a picture of another shape or rotation.
      this.region.clear();
      this.overlay.clear();
    }
    this.#geometry = geometry;
    if (this.#canvas.width !== width || this.#canvas.height !== height) {
      Object.assign(this.#canvas, { width, height });
      this.element.style.setProperty('--ratio', width / height);
    }
    this.#canvas.getContext('bitmaprenderer').transferFromImageBitmap(bitmap);
  }
}
