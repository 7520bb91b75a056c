"""Say at once what to install, where pip would only fail to resolve. Any Python 3 can run this."""

import sys
import sysconfig


def find_problem(version, platform, machine):
    if not (3, 11) <= tuple(version[:2]) <= (3, 14):
        return "closecall needs Python 3.11 to 3.14. Install 3.13 from python.org. 请安装 Python 3.13。"
    if platform in ("win32", "win-arm64"):
        return "JAX needs the 64-bit x86 Python. Install that from python.org. 请安装 64 位 (x86-64) 的 Python。"
    if platform.startswith("macosx") and machine != "arm64":
        return "JAX has no build for Intel Macs. Use Linux in a virtual machine, or on Apple silicon an arm64 Python."
    return None


if __name__ == "__main__":
    import platform

    sys.exit(find_problem(sys.version_info, sysconfig.get_platform(), platform.machine()))
