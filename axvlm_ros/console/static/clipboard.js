// Copying a dialog's text.

/** Make the main button in `root` copy its `pre`, and tell how that went. */
export function offerCopy(root) {
  root.querySelector('.primary').addEventListener('click', async () => {
    const isCopied = await copy(root.querySelector('pre'));
    root.querySelector('[role=status]').textContent = isCopied
      ? 'Copied.'
      : 'Selected; now copy it.';
  });
}

async function copy(element) {
  getSelection().selectAllChildren(element);
  // Browsers give no clipboard API to plain http, as from a phone to a robot.
  if (!navigator.clipboard) return document.execCommand('copy');
  return navigator.clipboard.writeText(element.textContent).then(
    () => true,
    () => false,
  );
}
