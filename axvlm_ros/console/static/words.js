// Numbers and answers as words.

/** Never 0% or 100% for what is not certain. */
export function percent(probability) {
  if (probability > 0 && probability < 0.005) return '<1%';
  if (probability < 1 && probability >= 0.995) return '>99%';
  return `${Math.round(100 * probability)}%`;
}

export function duration(seconds) {
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return `${Math.floor(seconds / 3600)} h`;
}

export function ago(seconds) {
  return seconds < 1 ? 'just now' : `${duration(seconds)} ago`;
}

export function counted(number, noun) {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}

export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** What was typed with commas between, Chinese and Arabic ones too. */
export function splitList(text) {
  return text
    .split(/[,，、،]/)
    .map((item) => item.trim())
    .filter(Boolean);
}

export function isDecision(entry) {
  return entry.kind === 'yes_no' || entry.kind === 'choices';
}

export function isCutOff(entry) {
  return entry.finish_reason === 'length' || entry.finish_reason === 'context';
}

export function questionOf(entry) {
  const things = entry.things.join(', ');
  if (entry.kind === 'find') return `Find ${things || 'anything'}`;
  if (entry.kind === 'recall') return `Recall ${things || entry.question}`;
  return entry.question;
}

export function failureOf(entry) {
  if (entry.status === 'CANCELED') return 'Canceled';
  return `No answer: ${entry.status.toLowerCase().replaceAll('_', ' ')}`;
}

/** The outcome in one line. */
export function answerOf(entry) {
  if (entry.pending) return `${entry.text}…`;
  if (!entry.ok) return `${failureOf(entry)}. ${entry.error}`;
  if (isDecision(entry)) return entry.unsure || !entry.choice ? 'Unsure' : choiceOf(entry);
  if (entry.kind === 'locate') return entry.sightings.length ? 'Found.' : 'Not found.';
  return isCutOff(entry) ? `${entry.text}… (cut off)` : entry.text;
}

function choiceOf(entry) {
  return entry.kind === 'yes_no' ? capitalised(entry.choice) : entry.choice;
}
