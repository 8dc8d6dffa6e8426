// The rectangle that a question is about, drawn with a pointer or with the keyboard.

import { place } from './boxes.js';
import { announce, el } from './dom.js';

const MIDDLE = [0.25, 0.25, 0.5, 0.5];
const STEP = 0.025;
const MIN_SIDE = 0.02; // A smaller drag is a click.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function between([x0, y0], [x1, y1]) {
  return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
}

function moved([x, y, width, height], dx, dy) {
  return [clamp(x + dx, 0, 1 - width), clamp(y + dy, 0, 1 - height), width, height];
}

function resized([x, y, width, height], dx, dy) {
  return [x, y, clamp(width + dx, MIN_SIDE, 1 - x), clamp(height + dy, MIN_SIDE, 1 - y)];
}

export class Region {
  /** Null for the whole frame. */
  box = null;
  #picture;
  #handle = el('span.handle');
  #element = el('div.region', this.#handle, {
    tabindex: 0,
    hidden: '',
    role: 'application',
    'aria-label': 'Region. Arrows move it, Shift and arrows resize it, Delete clears it.',
  });
  /** The drag under way: where it started, and the box `before` it. */
  #drag = null;

  constructor(picture) {
    this.#picture = picture;
    picture.append(this.#element);
    picture.addEventListener('pointerdown', (event) => this.#onPointerDown(event));
    picture.addEventListener('pointermove', (event) => this.#onPointerMove(event));
    picture.addEventListener('pointerup', () => this.#endDrag(this.box));
    // The browser has taken the touch to scroll the page.
    picture.addEventListener('pointercancel', () => this.#endDrag(null));
    this.#element.addEventListener('keydown', (event) => this.#onKey(event));
  }

  /** Put one in the middle, ready for the arrow keys. */
  start() {
    this.#set(MIDDLE);
    this.#element.focus();
  }

  clear() {
    this.#set(null);
  }

  #set(box) {
    this.box = box;
    this.#element.hidden = !box;
    if (box) place(this.#element, box);
    this.#picture.dispatchEvent(new Event('regionchange', { bubbles: true }));
  }

  #pointOf(event) {
    const { left, top, width, height } = this.#picture.getBoundingClientRect();
    return [
      clamp((event.clientX - left) / width, 0, 1),
      clamp((event.clientY - top) / height, 0, 1),
    ];
  }

  #onPointerDown(event) {
    if (event.button !== 0 || !event.isPrimary) return;
    this.#drag = { start: this.#pointOf(event), before: this.box, target: event.target };
    this.#picture.setPointerCapture(event.pointerId);
  }

  #onPointerMove(event) {
    if (!this.#drag || !event.isPrimary) return;
    const { start, before, target } = this.#drag;
    const point = this.#pointOf(event);
    const shift = [point[0] - start[0], point[1] - start[1]];
    if (target === this.#handle) this.#set(resized(before, ...shift));
    else if (target === this.#element) this.#set(moved(before, ...shift));
    else this.#set(between(start, point));
  }

  #endDrag(box) {
    if (!this.#drag) return;
    this.#set(box && Math.min(box[2], box[3]) >= MIN_SIDE ? box : this.#drag.before);
    this.#drag = null;
  }

  #onKey(event) {
    if (event.key in ARROWS) {
      const change = event.shiftKey ? resized : moved;
      this.#set(change(this.box, ...ARROWS[event.key].map((sign) => sign * STEP)));
      const [x, y, width, height] = this.box.map((fraction) => Math.round(100 * fraction));
      announce(`Left ${x}, top ${y}, width ${width}, height ${height} percent`);
    } else if (['Delete', 'Backspace', 'Escape', 'Enter'].includes(event.key)) {
      if (event.key !== 'Enter') this.clear();
      this.#picture.dispatchEvent(new Event('regiondone', { bubbles: true }));
    } else {
      return;
    }
    event.preventDefault();
  }
}
