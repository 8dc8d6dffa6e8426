// Rectangles over a picture. A box is [x, y, width, height], in fractions of the upright picture.

import { el } from './dom.js';
import { percent } from './words.js';

export function place(element, box) {
  const [left, top, width, height] = box.map((fraction) => `${100 * fraction}%`);
  Object.assign(element.style, { left, top, width, height });
  // These keep its label inside the picture.
  element.style.setProperty('--top', box[1]);
  element.classList.toggle('at-right', box[0] > 0.55);
  return element;
}

export function sightingBoxes(sightings) {
  return sightings
    .filter(({ box }) => box)
    .map(({ label, score, box }) => {
      const tag = el('span.tag', el('bdi', label), score !== null && ` ${percent(score)}`);
      return place(el('div.box', tag), box);
    });
}

/** A picture that does not change, with `boxes` on it. */
export function still(url, description, boxes, loading = 'eager') {
  const image = el('img', { loading, src: url, alt: description });
  const picture = el('div.picture', image, boxes);
  image.addEventListener('load', () => {
    picture.style.setProperty('--ratio', image.naturalWidth / image.naturalHeight);
  });
  image.addEventListener('error', () => {
    picture.replaceChildren(el('span.gone', 'The frame is no longer kept.'));
  });
  return picture;
}

/** The very frame of an answer, with its region and its sightings. */
export function frameOf(entry, width = 0) {
  const region = entry.roi && place(el('div.region'), entry.roi);
  const url = width ? `${entry.frame}?width=${width}` : entry.frame;
  return still(
    url,
    'The frame that was asked about',
    [region, ...sightingBoxes(entry.sightings)].filter(Boolean),
    width ? 'lazy' : 'eager', // Each thumbnail costs the robot a JPEG.
  );
}
