"""Tuning a watch on the page, and keeping mistakes as tests."""

import shlex
import shutil
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

from axvlm_ros.dispatch.params_file import read_params_file
from test.console.page_rig import ALL_BLUE, ALL_RED, COVERED
from test.console.page_user import ask, camera, colour_at, drag, fractions, watch
from test.replay.commands import axvlm, verdicts


def add_watch(page, name, question):
    page.get_by_role('button', name='Add a watch').click()
    page.get_by_role('textbox', name='Name').fill(name)
    page.get_by_label('Yes/no question').fill(question)
    page.get_by_label('Period').fill('0.2')
    page.get_by_role('button', name='Apply').click()


def save(page, name):
    """Save what the open dialog holds; the command that it then shows."""
    page.get_by_label('Name of the test').fill(name)
    page.get_by_role('button', name='Save', exact=True).click()
    command = page.get_by_role('group', name='Command')
    expect(command).to_contain_text('axvlm test')
    words = shlex.split(command.inner_text())
    page.get_by_role('button', name='Close').click()
    return words


def test_a_watch_is_added_turns_is_reworded_copied_and_removed(page, page_rig, tmp_path):
    page_rig.show(ALL_BLUE)
    add_watch(page, 'alarm', 'Is it red?')
    card = watch(page, 'alarm')
    expect(card.locator('.state')).to_have_text('No')
    page_rig.show(ALL_RED)
    expect(card.locator('.state')).to_have_text('Yes')
    expect(card.locator('.number')).to_have_text('0.90')
    expect(card.locator('path.yes')).to_be_visible()

    wording = 'Is it "red": 红色 #1?'
    page.get_by_role('button', name='Edit alarm').click()
    page.get_by_role('spinbutton', name='Turns yes above').fill('0.95')
    page.get_by_label('Yes/no question').fill(wording)
    page_rig.show(COVERED, 'rear')  # The state changes meanwhile.
    expect(page.locator('#health li').first).to_contain_text('blind')
    expect(page.get_by_label('Yes/no question')).to_be_focused()
    page.get_by_role('button', name='Apply').click()
    expect(card.locator('.question')).to_have_text(wording)
    expect(card.locator('.state')).to_have_text('No')
    expect(card.locator('.note')).to_contain_text('between the thresholds')
    expect(card.locator('path.yes')).to_have_attribute('d', '')

    page.context.grant_permissions(['clipboard-read', 'clipboard-write'])
    page.get_by_role('button', name='Parameter file').click()
    page.get_by_role('button', name='Copy').click()
    expect(page.get_by_text('Copied.')).to_be_visible()
    file = tmp_path / 'copied.yaml'
    file.write_text(page.evaluate('navigator.clipboard.readText()'), encoding='utf-8')
    values = read_params_file(file)
    assert values['watches'] == ['standing', 'alarm']
    assert (values['watch.alarm.question'], values['watch.alarm.on_above']) == (wording, 0.95)
    page.keyboard.press('Escape')

    page.get_by_role('button', name='Edit alarm').click()
    page.get_by_role('button', name='Remove').click()
    expect(card).to_have_count(0)


def test_new_thresholds_keep_the_plot(page, page_rig):
    card = watch(page)
    expect(card.locator('path.yes')).to_be_visible()
    page_rig.show(ALL_BLUE)
    expect(card.locator('.state')).to_have_text('No')
    page.get_by_role('button', name='Edit standing').click()
    page.get_by_role('spinbutton', name='Turns no below').fill('0.25')
    page.get_by_role('button', name='Apply').click()
    expect(card.locator('.plot')).to_contain_text('0.25')
    expect(card.locator('path.yes')).to_be_visible()


def test_an_edit_keeps_what_another_client_has_just_changed(page, page_rig):
    page_rig.set({'watches': ['standing', 'theirs'], 'watch.theirs.question': 'Is it red?'})
    add_watch(page, 'mine', 'Is it red?')
    expect(watch(page, 'mine')).to_be_visible()
    page.get_by_role('button', name='Edit theirs').click()
    page_rig.set({'watch.theirs.question': 'Is it blue?'})
    page.get_by_role('spinbutton', name='Turns no below').fill('0.15')
    page.get_by_role('button', name='Apply').click()
    expect(watch(page, 'theirs').locator('.plot')).to_contain_text('0.15')
    assert watch(page, 'theirs').locator('.question').inner_text() == 'Is it blue?'
    page_rig.set({'watches': ['standing']})
    expect(page.locator('.watch')).to_have_count(1)


def test_a_case_has_the_settings_that_its_answer_was_made_with(page, page_rig):
    card = ask(page, 'What is there?')
    expect(card.locator('.thumbnail')).to_be_visible()
    page_rig.set({'min_confidence': 0.77, 'watch.standing.period': 0.3})
    expect(watch(page)).to_contain_text('every 0.3 s')
    card.get_by_role('button', name='Save as test').click()
    assert 'min_confidence: 0.6\n' in Path(save(page, 'earlier')[-1]).read_text()
    page_rig.set({'min_confidence': 0.6, 'watch.standing.period': 0.2})
    shutil.rmtree(page_rig.folder / 'cases')


def test_a_refused_watch_says_why_and_keeps_what_was_typed(page):
    add_watch(page, 'front door', 'Is it open?')
    expect(page.get_by_role('dialog').get_by_role('alert')).to_contain_text('letters, digits')
    expect(page.get_by_label('Yes/no question')).to_have_value('Is it open?')
    expect(watch(page, 'front door')).to_have_count(0)


def test_a_covered_lens_is_cannot_see_and_never_an_answer(page, page_rig):
    card = watch(page)
    expect(card.locator('.state')).to_have_text('Yes')
    page_rig.show(COVERED)
    expect(card.locator('.state')).to_have_text('Cannot see')
    expect(card.locator('.note')).to_contain_text('blind')
    expect(card.locator('.number')).to_be_empty()
    expect(card.locator('path.blind')).to_be_visible()
    expect(page.locator('#health li').first).to_contain_text('blind')
    expect(camera(page).locator('.no-picture')).to_contain_text('blind')

    answer = ask(page, 'Is it red?', 'Yes/no')
    expect(answer.locator('.failure')).to_contain_text('No answer: bad frame')
    expect(answer.locator('.verdict')).to_have_count(0)
    page_rig.show(ALL_BLUE)
    expect(card.locator('.state')).to_have_text('No')


def test_axvlm_test_fails_on_corrected_cases_and_passes_on_confirmed_ones(page, page_rig, tmp_path):
    def run(command):
        junit = tmp_path / 'junit.xml'
        result = axvlm(*command[1:], '--junit', junit, model=page_rig.server.url)
        return result.exit_code, verdicts(junit)

    page.get_by_role('button', name='rear Live').click()
    drag(page, (0.55, 0.1), (0.95, 0.4))
    card = ask(page, 'Which colour?', 'Choices', 'red, green, blue')
    expect(card.locator('.verdict')).to_have_text('green')
    page_rig.show(ALL_BLUE, 'rear')
    card.get_by_role('button', name='Save as test').click()
    assert colour_at(page.locator('.case img'), 0.75, 0.25) == 'green'
    assert fractions(page.locator('.case .region')) == pytest.approx(
        [0.55, 0.1, 0.4, 0.3], abs=0.01
    )
    assert run(save(page, 'confirmed')) == (0, {'confirmed': True})

    expect(watch(page).locator('.state')).to_have_text('Yes')
    watch(page).get_by_role('button', name='Save as test').click()
    page.get_by_role('radio', name='no', exact=True).check()
    save(page, 'corrected watch')

    ask(page, 'What is there?').get_by_role('button', name='Save as test').click()
    page.get_by_label('A right answer contains').fill('purple')
    assert run(save(page, 'corrected text')) == (
        1,
        {'confirmed': True, 'corrected watch': False, 'corrected text': False},
    )


def test_a_find_is_corrected_thing_by_thing(page, page_rig):
    ask(page, 'red box, teapot', 'Find').get_by_role('button', name='Save as test').click()
    box, teapot = (page.get_by_role('group', name=name) for name in ('red box', 'teapot'))
    expect(box.get_by_label('There', exact=True)).to_be_checked()
    expect(teapot.get_by_label('Not there')).to_be_checked()
    box.get_by_label('Not there').check()
    teapot.get_by_label('There', exact=True).check()
    checks = yaml.safe_load(Path(save(page, 'things')[2]).read_text())['checks']
    saved = {tuple(each['find']): each['expect'] for each in checks if 'find' in each}
    assert saved == {('teapot',): True, ('red box',): False}
