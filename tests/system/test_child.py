import pytest

from beepi.errors import BeepiError, ModelError
from beepi.system.child import Child, ChildHung, ChildLost


@pytest.fixture
def call():
    child = Child()

    def call(function, *arguments, patience=60):
        child.submit(function, *arguments, patience=patience)
        return child.result(lambda: None, 0.05)

    call.child = child
    yield call
    child.stop()


def test_one_child_serves_call_after_call_and_sends_no_numpy(call):
    assert call("os:getpid") == call.child.pid
    assert type(call("numpy:float32", 1.5)) is float and call.child.usable
    assert call("numpy:arange", 3).tolist() == [0, 1, 2]


def test_a_users_error_comes_back_and_any_other_loses_its_text(call):
    with pytest.raises(ModelError, match="no such model"):
        call("beepi.classifiers.loading:model_path", "gone")
    with pytest.raises(BeepiError, match=r"^the work broke off with ValueError$"):
        call("builtins:int", "a secret")


def test_a_crash_is_named(call):
    with pytest.raises(ChildLost, match="crashed \\(killed\\)"):
        call("os:kill", call.child.pid, 9)
    assert not call.child.usable


def test_silence_ends_the_child(call):
    with pytest.raises(ChildHung):
        call("time:sleep", 600, patience=0.3)
    assert not call.child.usable
