// What came of a request: its text, its probabilities, its sightings, or its failure.

import { sightingBoxes, still } from './boxes.js';
import { el, icon } from './dom.js';
import { answerOf, failureOf, isCutOff, isDecision, percent } from './words.js';

const CUT_OFF = {
  length: 'Cut off at max_tokens. Raise it for the rest.',
  context: 'Cut off: the model’s context is full.',
};

export function outcomeOf(entry) {
  return el('div.outcome', parts(entry));
}

function parts(entry) {
  if (entry.pending)
    return [el('p.text.pending', { dir: 'auto' }, entry.text || el('i', 'Looking'))];
  if (!entry.ok) return [failure(entry)];
  if (isDecision(entry)) return decision(entry);
  return [
    el(
      entry.kind === 'json' ? 'pre' : 'p.text',
      { dir: 'auto' },
      entry.kind === 'locate' ? answerOf(entry) : entry.text,
    ),
    isCutOff(entry) && el('p.caveat', icon('warn'), CUT_OFF[entry.finish_reason]),
    entry.sightings.length > 0 && el('ul.sightings', entry.sightings.map(sighting)),
  ];
}

function failure(entry) {
  const level = entry.status === 'CANCELED' ? 'none' : 'error';
  return el(
    'div.failure',
    { 'data-level': level },
    el('strong', icon('error'), failureOf(entry)),
    el('p', { dir: 'auto' }, entry.error),
  );
}

function decision(entry) {
  const isSure = !entry.unsure && Boolean(entry.choice);
  const bars = entry.probabilities.map((probability, index) => {
    const choice = entry.choices[index];
    const fill = el('span');
    fill.style.width = `${100 * probability}%`;
    return el(
      isSure && choice === entry.choice ? 'li.chosen' : 'li',
      el('bdi', choice),
      el('span.bar', fill),
      el('span.number', percent(probability)),
    );
  });
  return [
    el(
      isSure ? 'p.verdict' : 'p.verdict.unsure',
      { dir: 'auto' },
      !isSure && icon('warn'),
      answerOf(entry),
    ),
    bars.length ? el('ul.bars', bars) : el('p.hint', 'This model gives no probabilities.'),
  ];
}

function sighting(each) {
  const { label, score, words, thumbnail } = each;
  return el(
    'li',
    thumbnail &&
      el(
        'div.thumbnail.screen',
        still(thumbnail, `Where ${label} was seen`, sightingBoxes([each])),
      ),
    el('p', el('bdi', label), ' ', el('span.hint', words)),
    score !== null && el('span.number', percent(score)),
  );
}
