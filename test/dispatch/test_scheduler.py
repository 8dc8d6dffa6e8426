import pytest
from hypothesis import given
from hypothesis import strategies as st

from axvlm_ros.dispatch.clock import Clock
from axvlm_ros.dispatch.scheduler import Job, Scheduler
from axvlm_ros.errors import CanceledError, DeadlineError


class RecordedJob(Job):
    def __init__(self, created=0.0, timeout=60.0, background=False):
        super().__init__(created, timeout, background)
        self.results = []

    prepare = run = None  # The scheduler calls neither.

    def publish(self, result):
        self.results.append(result)


class FakeScheduler(Scheduler):
    def __init__(self):
        self.steady = 0.0
        super().__init__(Clock(lambda: 0.0, lambda: self.steady))

    def add(self, **options):
        job = RecordedJob(self.steady, **options)
        self.submit(job)
        return job


@pytest.fixture
def scheduler():
    return FakeScheduler()


def test_questions_run_in_order_of_arrival_and_before_background_jobs(scheduler):
    jobs = [scheduler.add(background=background) for background in (True, False, True, False)]
    assert scheduler.waiting == 2
    for number in (1, 3, 0, 2):
        assert scheduler.start_next() is jobs[number]
        assert scheduler.start_next() is None
        scheduler.complete([number])
    assert [job.results for job in jobs] == [[[0]], [[1]], [[2]], [[3]]]


@pytest.mark.parametrize(
    ('running', 'arriving', 'preempted'),
    [(True, False, True), (True, True, False), (False, False, False), (False, True, False)],
)
def test_only_a_question_preempts_and_only_background_work(scheduler, running, arriving, preempted):
    job = scheduler.add(background=running)
    scheduler.start_next()
    scheduler.add(background=arriving)
    assert (job.cancel.is_set, len(job.results)) == (preempted, preempted)


def test_a_stopped_job_is_answered_at_once_but_holds_the_model_until_it_returns(scheduler):
    first, second = scheduler.add(), scheduler.add()
    scheduler.start_next()
    scheduler.stop(first, reason := CanceledError())
    assert first.results == [reason]
    scheduler.steady = 7.0
    assert (scheduler.start_next(), scheduler.seconds_stuck) == (None, 7)
    scheduler.complete(['late'])
    assert (first.results, scheduler.start_next(), scheduler.seconds_stuck) == ([reason], second, 0)


def test_a_deadline_counts_time_in_the_queue_and_says_where_the_job_was(scheduler):
    running, queued, patient = (scheduler.add(timeout=timeout) for timeout in (2, 1, 9))
    scheduler.start_next()
    scheduler.steady = 0.99
    scheduler.expire()
    assert (running.results, queued.results) == ([], [])
    scheduler.steady = 2.0
    scheduler.expire()
    assert [type(job.results[0]) for job in (running, queued)] == [DeadlineError] * 2
    assert 'within 2 s: the model was still working' in str(running.results[0])
    assert 'within 1 s: it was queued' in str(queued.results[0])
    assert (running.cancel.is_set, patient.results, scheduler.waiting) == (True, [], 1)


@given(st.lists(st.sampled_from(['ask', 'background', 'start', 'complete', 'stop', 'wait'])))
def test_every_job_is_published_exactly_once_whatever_happens(events):
    scheduler, jobs = FakeScheduler(), []
    for number, event in enumerate(events):
        if event in ('ask', 'background'):
            jobs.append(scheduler.add(timeout=2, background=event == 'background'))
        elif event == 'start' and (job := scheduler.start_next()):
            assert job.results == []
        elif event == 'complete':
            scheduler.complete([])
        elif event == 'stop' and jobs:
            scheduler.stop(jobs[number % len(jobs)], CanceledError())
        elif event == 'wait':
            scheduler.steady += 1
            scheduler.expire()
    scheduler.stop_all(CanceledError())
    scheduler.complete([])
    assert [len(job.results) for job in jobs] == [1] * len(jobs)
    assert scheduler.start_next() is None
