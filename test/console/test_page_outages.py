"""When a camera, the node or the console goes, the page says so, and it recovers by itself."""

import signal

from playwright.sync_api import expect

from test.console.page_rig import ALL_BLUE, QUARTERS
from test.console.page_user import ask, camera, colour_at, watch
from test.ros.colour_server import ENDLESS_QUESTION


def test_a_silent_camera_does_not_look_live(page, page_rig):
    expect(ask(page, 'red box', 'Find').locator('.sightings')).to_be_visible()
    page_rig.silence('front')
    expect(camera(page).locator('.liveness')).to_have_text('Not live')
    expect(camera(page).locator('.no-picture')).to_be_visible()
    expect(camera(page).locator('.box')).to_be_hidden()
    expect(watch(page).locator('.state')).to_have_text('Cannot see')
    expect(page.locator('#health li').first).to_contain_text('Check the camera driver')
    expect(camera(page, 'rear').locator('.liveness')).to_have_text('Live')
    page_rig.show(QUARTERS)
    expect(camera(page).locator('.liveness')).to_have_text('Live')


def test_a_hidden_tab_lets_go_of_the_cameras(page, page_rig):
    def set_hidden(is_hidden):  # A headless browser hides no tab by itself.
        page.evaluate(
            """value => {
                Object.defineProperty(document, 'hidden', {value, configurable: true});
                document.dispatchEvent(new Event('visibilitychange'));
            }""",
            is_hidden,
        )

    client = page_rig.client
    client.wait_for(lambda: client.node.count_subscribers('/front') == 2, 'node and console')
    set_hidden(True)
    client.wait_for(lambda: client.node.count_subscribers('/front') == 1, 'the console to let go')
    set_hidden(False)
    expect(page.locator('.camera.live')).to_have_count(2)


def test_a_restarted_console_is_followed_and_its_forgotten_answers_go(page, page_rig, page_errors):
    expect(ask(page, 'Before?')).to_contain_text('It is red.')
    expect(ask(page, ENDLESS_QUESTION).locator('.pending')).to_have_text('Well')
    page.locator('.entry', has_text='Before?').get_by_role('button', name='Save as test').click()
    expect(page.locator('.case img')).to_be_visible()
    page_rig.console_process.close()
    expect(page.locator('#status')).to_have_text('Console lost')
    expect(watch(page).locator('.state')).to_have_text('Cannot see')
    expect(page.locator('.camera.live, .pending, #health li')).to_have_count(0)

    page_rig.show(ALL_BLUE)
    page_rig.start_console()
    expect(page.locator('#status')).to_have_text('Ready')
    expect(page.get_by_role('button', name='Save', exact=True)).to_be_disabled()
    page.keyboard.press('Escape')
    expect(watch(page).locator('.state')).to_have_text('No')
    card = ask(page, 'After?')
    expect(card).to_contain_text('It is blue.')
    assert colour_at(card.locator('img'), 0.25, 0.25) == 'blue'
    expect(page.locator('.entry', has_text='Before?')).to_have_count(0)
    page_errors[:] = [each for each in page_errors if 'ERR_CONNECTION' not in each]


def test_a_console_that_hangs_counts_as_lost(page, page_rig):
    expect(watch(page).locator('.state')).to_have_text('Yes')
    page_rig.console.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator('#status')).to_have_text('Console lost')
        expect(watch(page).locator('.state')).to_have_text('Cannot see')
    finally:
        page_rig.console.send_signal(signal.SIGCONT)
    expect(watch(page).locator('.state')).to_have_text('Yes')


def test_an_inactive_node_is_shown_as_that(page, page_rig):
    page_rig.transition('deactivate')
    expect(page.locator('#status')).to_have_text('Inactive')
    expect(watch(page).locator('.note')).to_have_text('The node is inactive.')
    expect(ask(page, 'Anyone?').locator('.failure')).to_contain_text('No answer: not ready')
    page_rig.transition('activate')
    expect(watch(page).locator('.state')).to_have_text('Yes')


def test_a_node_that_goes_and_comes_back_is_shown_as_that(page, page_rig):
    expect(watch(page).locator('.state')).to_have_text('Yes')
    page_rig.node_process.close()
    expect(page.locator('#status')).to_have_text('No node')
    expect(page.locator('#banner')).to_contain_text('ros2 launch')
    expect(watch(page).locator('.state')).to_have_text('Cannot see')

    page_rig.start_node({'watch.standing.period': 600.0})  # Its first reading must not be lost.
    expect(page.locator('#banner')).to_contain_text('The node has restarted.')
    expect(watch(page).locator('.state')).to_have_text('Yes')
    expect(page.locator('.camera.live')).to_have_count(2)
    expect(ask(page, 'And now?')).to_contain_text('It is red.')
    page.get_by_role('button', name='Dismiss').click()
    expect(page.locator('#banner')).to_be_hidden()
