"""One real JupyterLab on 127.0.0.1, and one Chromium to drive it, for the whole session."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
PATIENCE = 60  # Seconds; only a failure waits this long.
SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    # Keep every cell in the page, so that a test can find it without scrolling.
    "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
    "@jupyterlab/docmanager-extension:plugin": {"autosave": False},
}

expect.set_options(timeout=PATIENCE * 1000)


class Notebook:
    """A notebook that is open in JupyterLab."""

    def __init__(self, page, path):
        self.page, self.path = page, path
        self.panel = page.locator(".jp-NotebookPanel:not(.lm-mod-hidden)")

    def command(self, name, **arguments):
        """Runs one of JupyterLab's commands to its end."""
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args); }"
        self.page.evaluate(script, [name, arguments])

    def cell(self, index):
        return self.panel.locator(".jp-Cell").nth(index)

    def output(self, index):
        return self.cell(index).locator(".jp-Cell-outputArea")

    def run_all(self):
        self.command("notebook:run-all-cells")

    def tracebacks(self):
        return self.panel.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts()

    def save(self):
        self.command("docmanager:save")

    def set_theme(self, theme):
        """`theme` is "light" or "dark"."""
        name = f"JupyterLab {theme.title()}"
        self.command("apputils:change-theme", theme=name)
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", name)
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)


class Lab:
    """JupyterLab in one browser tab, serving `folder`. `errors` collects the console's."""

    def __init__(self, page, folder):
        self.page, self.folder, self.errors = page, folder, []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))

    def new(self, *cells):
        """Opens a new notebook with these code cells, without running them."""
        path = self.folder / f"{secrets.token_hex(4)}.ipynb"
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        nbformat.write(notebook, path)
        return self.open(path)

    def run(self, *cells):
        """Opens a new notebook with these code cells, and runs them all."""
        notebook = self.new(*cells)
        notebook.run_all()
        return notebook

    def open(self, path):
        """Opens a notebook and waits for its kernel. One from outside `folder` is copied there first."""
        if not path.is_relative_to(self.folder):
            path = Path(shutil.copy(path, self.folder))
        self.page.evaluate(
            """async (path) => {
                const panel = await jupyterapp.commands.execute("docmanager:open", { path });
                await panel.context.ready;
                await panel.sessionContext.ready;
                await panel.sessionContext.session.kernel.info;
                await panel.revealed;
                jupyterapp.shell.activateById(panel.id);
            }""",
            str(path.relative_to(self.folder)),
        )
        return Notebook(self.page, path)

    def close_all(self):
        """Closes every notebook without saving it, and stops its kernel."""
        self.page.evaluate(
            """async () => {
                for (const widget of [...jupyterapp.shell.widgets("main")]) {
                    await widget.sessionContext?.shutdown();
                    if (widget.context) widget.dispose();
                }
            }"""
        )


@contextmanager
def jupyter_server(home):
    """Yields the address of a server that sees none of the user's settings, and the folder it serves."""
    folder, runtime, extensions = home / "notebooks", home / "runtime", home / "data" / "labextensions"
    folder.mkdir()
    extensions.mkdir(parents=True)
    (extensions / "enzbench").symlink_to(ROOT / "extension")
    for plugin, values in SETTINGS.items():
        path = home / "settings" / f"{plugin.replace(':', '/')}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    # nbgrader's own pages are not under test, and they log errors when there is no course.
    page_config = home / "config" / "labconfig" / "page_config.json"
    page_config.parent.mkdir(parents=True)
    page_config.write_text(json.dumps({"disabledExtensions": {"@jupyter/nbgrader": True}}))
    environment = os.environ | {
        "IPYTHONDIR": str(home / "ipython"),
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "JUPYTER_PATH": str(home / "data"),
        "JUPYTER_RUNTIME_DIR": str(runtime),
        "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
    }
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        "--expose-app-in-browser",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--LanguageServerManager.autodetect=False",
    ]
    with (
        (home / "server.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            yield address_of(server, runtime, home / "server.log"), folder
        finally:
            server.terminate()


def address_of(server, runtime, log):
    deadline = time.monotonic() + PATIENCE
    while server.poll() is None and time.monotonic() < deadline:
        try:
            info = json.loads((runtime / f"jpserver-{server.pid}.json").read_text())
            address = f"{info['url']}lab?token={info['token']}"
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{info['url']}api").close()
        except (OSError, ValueError):
            time.sleep(0.1)
        else:
            return address
    pytest.fail(f"JupyterLab did not start:\n{log.read_text()}")


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("browser tests need chromium on PATH")
    arguments = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture(scope="session")
def lab_session(browser, tmp_path_factory):
    with jupyter_server(tmp_path_factory.mktemp("lab")) as (address, folder):
        page = browser.new_page(viewport={"width": 1100, "height": 1400})
        page.set_default_timeout(PATIENCE * 1000)
        lab = Lab(page, folder)
        page.goto(address)
        page.wait_for_function("window.jupyterapp !== undefined")
        page.evaluate("async () => { await jupyterapp.restored; jupyterapp.shell.collapseLeft(); }")
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        yield lab
        page.close()


@pytest.fixture
def lab(lab_session):
    """JupyterLab with nothing open. The test fails if the browser's console shows an error."""
    yield lab_session
    errors = list(lab_session.errors)
    lab_session.close_all()
    lab_session.errors.clear()
    assert errors == []
