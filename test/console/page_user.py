"""What a user does on the page, and where they look."""

from playwright.sync_api import expect

from test.console.page_rig import CAMERAS


def ask(page, question, mode='Text', choices=''):
    """The card of the answer."""
    page.get_by_role('radio', name=mode).check()
    page.locator('#ask').get_by_role('textbox').first.fill(question)
    if choices:
        page.get_by_role('textbox', name='Choices').fill(choices)
    return submit(page, page.locator('#ask .primary').click)


def submit(page, action):
    cards = page.locator('.entry:not(.foreign)')
    page.evaluate('document.querySelectorAll(".entry").forEach(each => each.dataset.old = "")')
    action()
    expect(cards.first).not_to_have_attribute('data-old', '')
    return cards.first


def tidy(page):
    """Put back what another test may have changed."""
    if page.get_by_role('dialog').count():
        page.keyboard.press('Escape')
    page.get_by_role('radio', name='Text').check()
    clear = page.get_by_role('button', name='Clear region')
    for name in reversed(CAMERAS):
        camera(page, name).get_by_role('button').press('Enter')
        if clear.count():
            clear.click()


def camera(page, name='front'):
    return page.locator(f'.camera[data-name={name}]')


def watch(page, name='standing'):
    return page.locator(f'.watch[data-name="{name}"]')


def point(picture, x, y):
    """Where these fractions of a picture lie in the window."""
    box = picture.bounding_box()
    return box['x'] + x * box['width'], box['y'] + y * box['height']


def drag(page, start, end):
    picture = page.locator('.camera.selected .picture')
    page.mouse.move(*point(picture, *start))
    page.mouse.down()
    page.mouse.move(*point(picture, *end), steps=3)
    page.mouse.up()


def fractions(rectangle):
    """`[x, y, width, height]` of the picture that it is drawn on, as the browser laid it out."""
    expect(rectangle).to_be_visible()
    return rectangle.evaluate("""element => {
        const box = element.getBoundingClientRect();
        const {x, y, width, height} = element.closest('.picture').getBoundingClientRect();
        return [(box.x - x) / width, (box.y - y) / height, box.width / width, box.height / height];
    }""")


def colour_at(picture, x, y):
    """The strongest colour at these fractions of an `img` or a `canvas`."""
    pixel = picture.evaluate(
        """async (element, [x, y]) => {
            await element.decode?.();
            const context = new OffscreenCanvas(100, 100).getContext('2d');
            context.drawImage(element, 0, 0, 100, 100);
            return [...context.getImageData(100 * x, 100 * y, 1, 1).data].slice(0, 3);
        }""",
        [x, y],
    )
    return ('red', 'green', 'blue')[pixel.index(max(pixel))]


def overflow(page):
    """What can be scrolled sideways."""
    return page.evaluate("""[...document.querySelectorAll('html, dialog, ol, ul, pre, h3')]
        .filter(each => each.scrollWidth > each.clientWidth + 1)
        .map(each => each.outerHTML.slice(0, 80))""")
