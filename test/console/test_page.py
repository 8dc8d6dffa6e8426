"""Asking, finding and recalling on the page, with a mouse, a keyboard and a finger."""

import pytest
from playwright.sync_api import expect

from test.console.page_rig import ALL_BLUE, CAMERAS
from test.console.page_user import ask, camera, colour_at, drag, fractions, overflow, point, submit
from test.ros import colour_server
from test.ros.colour_server import ENDLESS_QUESTION

MARKUP = '<img src=x onerror=alert(1)><b>bold</b>'


def test_each_kind_of_question_is_answered_and_drawn_on_the_camera(page):
    expect(ask(page, 'What is there?').locator('.text')).to_have_text('It is red. That is all.')
    expect(camera(page).locator('.caption')).to_contain_text('It is red. That is all.')

    card = ask(page, 'Is it red?', 'Yes/no')
    expect(card.locator('.verdict')).to_have_text('Yes')
    expect(card.locator('.bars li')).to_have_text(['yes90%', 'no10%'])

    card = ask(page, 'Which colour?', 'Choices', 'blue, red，green')
    expect(card.locator('.verdict')).to_have_text('red')
    expect(card.locator('.bars li')).to_have_text(['blue5%', 'red90%', 'green5%'])


def test_an_answer_over_a_changed_scene_shows_the_frame_that_it_is_about(page, page_rig):
    expect(ask(page, 'What is there?').locator('.thumbnail')).to_be_visible()
    page_rig.show(ALL_BLUE)
    assert colour_at(camera(page).locator('.caption img'), 0.25, 0.25) == 'red'


def test_text_streams_until_it_is_canceled(page, page_rig):
    card = ask(page, ENDLESS_QUESTION)
    expect(card.locator('.pending')).to_have_text('Well')
    page.locator('#ask').get_by_role('button', name='Cancel').click()
    expect(card.locator('.failure')).to_contain_text('Canceled')
    expect(card.locator('.text')).to_have_count(0)
    expect(card.get_by_role('button', name='Save as test')).to_be_hidden()
    assert page_rig.server.hung_up.wait(60)


def test_unsure_and_cut_off_answers_say_so(page, page_rig, monkeypatch):
    monkeypatch.setattr(colour_server, 'CONFIDENCE', 0.55)
    card = ask(page, 'Is it red?', 'Yes/no')
    expect(card.locator('.verdict')).to_have_text('Unsure')
    expect(card.locator('.chosen')).to_have_count(0)

    page_rig.client.ask(question='Briefly?', max_tokens=2)
    card = page.locator('.entry', has_text='Briefly?')
    expect(card).to_contain_text('Cut off at max_tokens')
    expect(card).to_contain_text('via ask')
    page.get_by_label('Only the console').check()
    expect(card).to_be_hidden()
    page.get_by_label('Only the console').uncheck()


@pytest.mark.parametrize('name', CAMERAS)
def test_a_region_changes_the_answer_however_the_camera_is_turned(page, page_rig, name):
    if name == 'rear':
        page.get_by_role('button', name='rear Live').click()
    assert colour_at(camera(page, name).locator('canvas'), 0.75, 0.25) == 'green'
    drag(page, (0.95, 0.4), (0.55, 0.1))
    card = ask(page, 'What is there?')
    expect(card).to_contain_text('It is green.')
    assert fractions(card.locator('.region')) == pytest.approx([0.55, 0.1, 0.4, 0.3], abs=0.02)
    asked = [each for each in page_rig.server.requests if each.texts == ['What is there?']][-1]
    assert asked.pictures[0].shape[:2] == pytest.approx((0.3 * 240, 0.4 * 320), abs=2)

    drag(page, (0.7, 0.2), (0.7, 0.7))  # From inside, this moves it.
    expect(ask(page, 'What is there?')).to_contain_text('It is blue.')
    page.get_by_role('button', name='Clear region').click()
    expect(ask(page, 'What is there?')).to_contain_text('It is red.')


def test_a_finds_boxes_are_on_the_live_picture_and_on_its_own_frame(page, page_rig):
    page.get_by_role('button', name='rear Live').click()
    card = ask(page, 'green box, teapot', 'Find')
    expect(card).to_contain_text('no teapot found')
    box = camera(page, 'rear').locator('.box')
    expect(box).to_have_text('green box 85%')
    assert fractions(box) == pytest.approx([0.5, 0, 0.5, 0.5], abs=0.01)
    age = camera(page, 'rear').locator('.boxes-age')
    expect(age).to_contain_text('Boxes from')
    chip, label = age.bounding_box(), box.locator('.tag').bounding_box()
    assert label['y'] >= chip['y'] + chip['height']  # Or a phone's chips would cover it.

    page_rig.show(ALL_BLUE, 'rear')
    card.get_by_role('button', name='Show its frame').click()
    assert colour_at(page.locator('#review img'), 0.75, 0.25) == 'green'
    assert fractions(page.locator('#review .box')) == pytest.approx([0.5, 0, 0.5, 0.5], abs=0.01)
    page.keyboard.press('Escape')
    expect(page.locator('#review')).to_be_hidden()

    expect(ask(page, 'green box', 'Find')).to_contain_text('No green box found')
    expect(box).to_have_count(0)


def test_boxes_and_a_region_go_when_the_camera_is_turned(page, page_rig):
    drag(page, (0.55, 0.1), (0.95, 0.4))
    ask(page, 'green box', 'Find')
    expect(camera(page).locator('.box')).to_be_visible()
    page_rig.set({'camera.front.rotate': 180})
    canvas = camera(page).locator('canvas')
    page_rig.client.wait_for(lambda: colour_at(canvas, 0.25, 0.75) == 'green', 'the turn')
    expect(camera(page).locator('.box')).to_be_hidden(timeout=3000)  # Long before it expires.
    page.get_by_role('radio', name='Text').check()
    expect(camera(page).locator('.region')).to_be_hidden()
    page_rig.set({'camera.front.rotate': 0})
    page_rig.client.wait_for(lambda: colour_at(canvas, 0.75, 0.25) == 'green', 'the turn back')


def test_a_recall_shows_a_thumbnail(page, page_rig):
    client = page_rig.client
    client.wait_for(lambda: client.recall(thing='green box').sightings, 'a recording')
    page_rig.show(ALL_BLUE)
    card = ask(page, 'green box', 'Recall')
    expect(card).to_contain_text('A green box, seen')
    assert colour_at(card.locator('.sightings img').first, 0.75, 0.25) == 'green'
    expect(card.get_by_role('button', name='Save as test')).to_be_hidden()


def test_other_clients_fill_the_list_only_so_far_and_leave_ours_in_it(page, page_rig):
    card = ask(page, 'Ours?')
    for number in range(30):
        page_rig.probe(question=f'Theirs {number}?')
    expect(page.locator('.foreign h3')).to_have_text([f'Theirs {n}?' for n in range(29, 4, -1)])
    expect(card).to_contain_text('Ours?')


def test_boxes_and_readings_are_believed_only_for_a_while(page):
    shown, states = page.evaluate("""async () => {
        const {Overlay} = await import('./static/overlay.js');
        const {Readings} = await import('./static/readings.js');
        const [overlay, readings] = [new Overlay(), new Readings()];
        const sightings = [{label: 'cup', score: 1, box: [0, 0, 1, 1]}];
        overlay.show({kind: 'find', time: 100, ok: true, text: 'A cup.', things: [], sightings});
        readings.add({time: 100, state: true, probability: 0.9});
        return [
            [103, 130].map(now => (overlay.tick(now, true), !overlay.boxes.hidden)),
            [103, 130].map(now => readings.at(now).state),
        ];
    }""")
    assert (shown, states) == ([True, False], [True, None])


def test_markup_stays_text(page, monkeypatch):
    monkeypatch.setattr(colour_server, 'description_of', lambda colour: MARKUP)
    card = ask(page, f'{MARKUP}?')
    expect(card.locator('h3')).to_have_text(f'{MARKUP}?')
    expect(card.locator('.text')).to_have_text(MARKUP)
    expect(camera(page).locator('.answer')).to_have_text(MARKUP)
    card.get_by_role('button', name='Save as test').click()
    expect(page.locator('.said .text')).to_have_text(MARKUP)
    page.keyboard.press('Escape')
    ask(page, f'red {MARKUP}', 'Find')
    expect(camera(page).locator('.tag')).to_contain_text(MARKUP)
    expect(page.locator('img[src=x], b:text-is("bold")')).to_have_count(0)


def test_the_keyboard_alone_draws_a_region_asks_and_saves(page):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def tab_to(target):
        for _ in range(20):
            press('Tab')
            if target.evaluate('element => element === document.activeElement'):
                return
        pytest.fail(f'Tab does not reach {target}')

    tab_to(page.get_by_role('radio', name='Text'))
    press('ArrowRight')
    tab_to(page.get_by_role('button', name='Region'))
    press('Enter', *['Shift+ArrowLeft'] * 4, *['ArrowRight'] * 12)
    assert fractions(camera(page).locator('.region')) == pytest.approx(
        [0.55, 0.25, 0.4, 0.5], abs=0.01
    )
    press('Enter')
    page.keyboard.type('Is it red?')
    card = submit(page, lambda: press('Enter'))
    expect(card.locator('.verdict')).to_have_text('No')

    save = card.get_by_role('button', name='Save as test')
    expect(save).to_be_visible()
    tab_to(save)
    press('Enter', 'ArrowLeft')
    expect(page.get_by_role('radio', name='yes', exact=True)).to_be_checked()
    tab_to(page.get_by_role('button', name='Save', exact=True))
    press('Enter')
    expect(page.get_by_text('Saved.')).to_be_focused()
    press('Escape')
    expect(save).to_be_focused()


def test_a_phone_has_large_targets_and_no_sideways_scroll(phone, monkeypatch):
    def small_targets():
        return phone.evaluate("""[...document.querySelectorAll('button, input, select, summary')]
            .filter(each => each.checkVisibility())
            .map(each => each.type === 'checkbox' ? each.closest('label') : each)
            .filter(each => Math.min(each.offsetWidth, each.offsetHeight) < 44)
            .map(each => each.outerHTML.slice(0, 80))""")

    awkward = f'{"W" * 150} 门开着吗？ هل الباب مفتوح؟'
    monkeypatch.setattr(colour_server, 'description_of', lambda colour: awkward)
    expect(ask(phone, awkward).locator('.text')).to_have_text(awkward)
    expect(ask(phone, f'red {"W" * 60}', 'Find').locator('.sightings')).to_be_visible()
    expect(ask(phone, 'Which?', 'Choices', f'red, {"W" * 200}').locator('.bars')).to_be_visible()
    assert (overflow(phone), small_targets()) == ([], [])
    for name in ('Save as test', 'Add a watch', 'Parameter file'):
        phone.get_by_role('button', name=name).first.tap()
        expect(phone.get_by_role('dialog')).to_be_visible()
        assert (overflow(phone), small_targets()) == ([], [])
        phone.get_by_role('button', name='Close').tap()


def test_a_finger_draws_a_region_sideways_and_scrolls_upwards(phone):
    device = phone.context.new_cdp_session(phone)

    def swipe(*path):
        points = [point(camera(phone).locator('.picture'), *each) for each in path]
        for index, (x, y) in enumerate(points):
            kind = 'touchMove' if index else 'touchStart'
            device.send(
                'Input.dispatchTouchEvent', {'type': kind, 'touchPoints': [{'x': x, 'y': y}]}
            )
        device.send('Input.dispatchTouchEvent', {'type': 'touchEnd', 'touchPoints': []})

    phone.evaluate('scrollTo(0, 0)')
    region = camera(phone).locator('.region')
    swipe((0.55, 0.55), (0.7, 0.58), (0.9, 0.9))
    assert fractions(region) == pytest.approx([0.55, 0.55, 0.35, 0.35], abs=0.01)
    swipe((0.3, 0.9), (0.31, 0.7), (0.33, 0.5), (0.35, 0.3))
    expect(phone.locator('h1')).not_to_be_in_viewport()
    assert fractions(region) == pytest.approx([0.55, 0.55, 0.35, 0.35], abs=0.01)
