"""A font for the figures' Chinese."""

import re

from matplotlib import font_manager, get_cachedir

from closecall.core.errors import SettingError

_CHINESE = re.compile("[\u3000-\u303f\u3400-\u9fff\uff00-\uffef]+")
# Those of Linux, Windows and macOS. Older Matplotlibs see only the first face of Noto's collection, which is JP.
CHINESE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "Source Han Sans CN", "WenQuanYi Micro Hei"),
    *("WenQuanYi Zen Hei", "Microsoft YaHei", "SimHei", "SimSun", "Microsoft JhengHei", "PingFang SC"),
    *("Hiragino Sans GB", "Heiti SC", "Songti SC", "Arial Unicode MS", "Noto Sans CJK JP"),
)


def find_fonts(text: str) -> list[str]:
    """The fonts that this text needs. Matplotlib takes each letter from the first that has it."""
    if not (chinese := _CHINESE.search(text)):
        return ["DejaVu Sans"]
    installed = set(font_manager.get_font_names())
    if font := next((name for name in CHINESE_FONTS if name in installed), None):
        return ["DejaVu Sans", font]
    raise SettingError(
        f"--paper needs a Chinese font to draw {chinese[0]!r}, and found none. Install Noto Sans CJK (on Debian and "
        f"Ubuntu: apt install fonts-noto-cjk), then delete Matplotlib's list of fonts in {get_cachedir()}."
    )
