// The latest answer and sightings, over a live picture. They are about an earlier frame, so they
// show that frame and its age, and go away.

import { sightingBoxes } from './boxes.js';
import { el, setText } from './dom.js';
import { ago, answerOf, questionOf } from './words.js';

const SHOWN_FOR = 15; // Seconds from the answer.
const THUMBNAIL_WIDTH = 160;

function shownUntil({ pending, time, seconds }) {
  return pending ? Infinity : time + (seconds ?? 0) + SHOWN_FOR;
}

export class Overlay {
  /** These go on the picture. */
  boxes = el('div.boxes', { hidden: '' });
  /** These go on the screen around it. */
  boxesAge = el('p.chip.boxes-age', { hidden: '' });
  #question = el('bdi');
  #age = el('span');
  #answer = el('p.answer', { dir: 'auto' });
  #frame = el('img', { alt: '', loading: 'lazy' });
  caption = el(
    'div.caption',
    { hidden: '', 'aria-hidden': true }, // The list of answers has the same.
    this.#frame,
    el('div', el('p.asked', this.#question, this.#age), this.#answer),
  );
  // Kept apart, so that a running caption does not wipe a find's boxes.
  #latest = null;
  #latestSearch = null;

  show(entry) {
    if (entry.frame) this.#frame.src = `${entry.frame}?width=${THUMBNAIL_WIDTH}`;
    this.#frame.hidden = !entry.frame;
    this.#latest = entry;
    setText(this.#question, questionOf(entry));
    setText(this.#answer, answerOf(entry));
    this.caption.classList.toggle('failed', !entry.pending && !entry.ok);
    if (entry.kind === 'find' || entry.kind === 'locate') {
      this.#latestSearch = entry;
      this.boxes.replaceChildren(...sightingBoxes(entry.sightings));
    }
  }

  clear() {
    this.#latest = this.#latestSearch = null;
  }

  tick(now, isLive) {
    const isFresh = (entry) => isLive && entry && now < shownUntil(entry);
    this.caption.hidden = !isFresh(this.#latest);
    if (!this.caption.hidden) setText(this.#age, ago(now - this.#latest.time));
    const hasBoxes = isFresh(this.#latestSearch) && this.boxes.childElementCount;
    this.boxes.hidden = this.boxesAge.hidden = !hasBoxes;
    if (hasBoxes) setText(this.boxesAge, `Boxes from ${ago(now - this.#latestSearch.time)}`);
  }
}
