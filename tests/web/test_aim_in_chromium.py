import pytest
from playwright.sync_api import expect
from support.browser import chromium, opened, page, served  # noqa: F401

from beepi.config.file import load_config
from beepi.counting.settling import SettlingEntrance
from beepi.counting.views import KnownView
from beepi.records.store import Store
from beepi.service.orders import VIEWS_KEY
from beepi.sources.simulated import BEE_LENGTH

# ruff: noqa: F811

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def server(tmp_path_factory, hive_clip):
    file = tmp_path_factory.mktemp("aim") / "beepi.toml"
    text = f'data_dir = "data"  # mine\n[camera]\nsource = "{hive_clip}"\n'
    file.write_text(text)
    with served(file) as address:
        yield f"{address}/aim", file, text


@pytest.fixture
def aim(server):
    address, file, text = server
    file.write_text(text)
    return address, file


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def on_screen(tab, x, y):
    box = tab.locator("canvas").bounding_box()
    return {"x": box["x"] + x * box["width"] / 640, "y": box["y"] + y * box["height"] / 480}


def middle(handle):
    box = handle.bounding_box()
    return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}


def swipe(tab, name, end):
    touch = tab.context.new_cdp_session(tab)
    for kind, points in ("Start", [middle(button(tab, name))]), ("Move", [end]), ("End", []):
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})


def saved(tab, file):
    button(tab, "Save").press("Enter")
    expect(tab.locator("#save-note")).to_contain_text("Saved.")
    return load_config(file).view


def test_aiming_by_touch_on_a_phone(chromium, aim):
    address, file = aim
    with opened(chromium, **PHONE) as tab:
        tab.goto(address)
        button(tab, "Add the line").tap()
        swipe(tab, "Line, end 1", on_screen(tab, 170, 90))
        swipe(tab, "Line, end 2", on_screen(tab, 470, 90))
        swipe(tab, "Line", on_screen(tab, 320, 130))
        button(tab, "Area").tap()
        button(tab, "Add an area").tap()
        swipe(tab, "Area 1, add a corner after 1", on_screen(tab, 320, 10))

        button(tab, "Test").tap()
        button(tab, "Run a test").tap()
        button(tab, "Pause").tap()
        assert sum(map(int, tab.locator("#figures dd").all_inner_texts()[:2])) > 0
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        assert not load_config(file).view.entrance
        tab.locator("[data-accept]:visible").tap()
        expect(tab.locator("#remarks")).to_contain_text("changed since")
        view = saved(tab, file)
        assert view.entrance == pytest.approx([170, 130, 470, 130], abs=3)
        assert len(view.mask[0]) == 10 and view.mask[0][2:4] == pytest.approx([320, 10], abs=3)
        assert view.bee_length == pytest.approx(BEE_LENGTH, rel=0.25) and "# mine" in file.read_text()

        button(tab, "Bee size").tap()
        tab.touchscreen.tap(**on_screen(tab, 300, 300))
        start, end = (middle(button(tab, f"Ruler, end {n}")) for n in (1, 2))
        swipe(tab, "Ruler, end 2", end | {"x": 2 * end["x"] - start["x"]})
        assert saved(tab, file).bee_length == pytest.approx(2 * view.bee_length, abs=1)


def test_aiming_by_keyboard(chromium, aim):
    address, file = aim

    def keys(name, *presses):
        expect(button(tab, name)).to_be_enabled(timeout=20_000)
        button(tab, name).press("Enter")
        for key in presses:
            tab.keyboard.press(key)

    with opened(chromium, color_scheme="dark") as tab:
        tab.goto(address)
        keys("Add the line", "Shift+ArrowUp", "Tab", "ArrowRight")
        keys("Area")
        keys("Add an area", "Delete")
        keys("Bee size")
        keys("Measure", "Tab", "Shift+ArrowLeft")
        view = saved(tab, file)
        assert (view.entrance, view.bee_length) == ([129, 124, 512, 124], 47)
        assert view.mask == [[563, 58, 563, 422, 77, 422]]

        tab.reload()
        keys("Bee size")
        tab.get_by_label("Length").fill("3")
        keys("Save")
        expect(tab.locator("#save-note")).to_contain_text("from 8 to 2000")
        keys("Undo")
        expect(tab.get_by_label("Length")).to_have_value("47")
        keys("Entrance")
        keys("Remove the line")
        assert saved(tab, file).entrance is None


def test_what_the_service_found_is_accepted_with_a_tap(chromium, aim, tmp_path):
    address, file = aim
    file.write_text(file.read_text().replace('"data"', f'"{tmp_path}"'))
    view = KnownView("a", (640, 480), entrance=SettlingEntrance(lines="130,100,510,100"))
    with Store(load_config(file).database) as store:
        store.remember(VIEWS_KEY, {"views": [view.as_json()], "shift": "0,10"})
    with opened(chromium, **PHONE) as tab:
        tab.goto(address)
        expect(tab.locator("#entrance-help")).to_contain_text("found the entrance")
        button(tab, "Use the found line").tap()
        assert saved(tab, file).entrance == [130, 110, 510, 110]
        expect(button(tab, "Use the found line")).to_be_hidden()


def set_length(tab, pixels):
    button(tab, "Bee size").click()
    tab.get_by_label("Length").press_sequentially(str(pixels))


def test_two_devices_each_save_only_their_own_change(chromium, aim):
    address, file = aim
    with opened(chromium) as one, opened(chromium) as other:
        one.goto(address)
        button(one, "Add the line").click()
        other.goto(address)
        set_length(other, 30)
        line = saved(one, file).entrance
        view = saved(other, file)
        assert (view.entrance, view.bee_length) == (line, 30)


def test_undo_takes_back_one_gesture_at_a_time(page, aim):
    address, file = aim
    page.goto(address)
    button(page, "Add the line").dblclick()  # Remove takes its place after the first click
    page.mouse.move(**middle(button(page, "Line")))
    page.mouse.down()
    page.mouse.move(**on_screen(page, 320, 300), steps=5)
    page.mouse.up()
    set_length(page, 300)
    button(page, "Undo").click()
    expect(page.get_by_label("Length")).to_have_value("")
    button(page, "Undo").click()
    assert saved(page, file).entrance == [128, 144, 512, 144]
    expect(button(page, "Undo")).to_be_disabled()


def test_a_test_shows_the_length_that_it_used(page, aim):
    page.goto(aim[0])
    set_length(page, 300)
    button(page, "Test").click()
    button(page, "Run a test").click()
    expect(page.locator("#figures dd").last).to_have_text("300 px", timeout=60_000)


def test_a_line_off_the_picture_is_pointed_out(page, aim):
    address, file = aim
    file.write_text(f"{file.read_text()}[view]\nentrance = [100, 100, 900, 100]\n")
    page.goto(address)
    expect(page.locator("#off-picture")).to_contain_text("line is outside this 640x480", timeout=20_000)
    expect(page.locator("#off-picture code")).to_have_text("camera.width")
    button(page, "Line, end 2").press("ArrowLeft")
    expect(page.locator("#off-picture")).to_be_hidden()


def test_waiting_for_the_camera_ends_with_its_cause_or_at_a_tap(page, aim):
    busy = {"error": "in use", "busy": True, "patience": 3600, "cause": "It is stuck."}
    page.route("**/aim/picture", lambda route: route.fulfill(status=409, json=busy))
    page.goto(aim[0])
    button(page, "Stop waiting").click()
    expect(page.locator("#camera-note")).to_have_text("It is stuck.", timeout=20_000)
    busy |= {"patience": 1, "cause": "It is still stuck."}
    button(page, "New picture").click()
    expect(page.locator("#camera-note")).to_have_text("It is still stuck.", timeout=20_000)
