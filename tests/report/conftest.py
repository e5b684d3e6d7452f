import pytest
from browser import CHROMIUM, DRIVER, open_browser


@pytest.fixture(scope="session")
def chromium():
    if not (CHROMIUM and DRIVER):
        pytest.skip("needs chromium and chromedriver on the PATH")
    with open_browser() as browser:
        yield browser
