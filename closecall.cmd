@echo off
rem Double-click to open the app. The first start sets up .venv beside this file.
chcp 65001 >nul
cd /d "%~dp0"
set PYTHONUTF8=1

rem It is set up again whenever the list of what it needs has changed.
fc /b pyproject.toml .venv\installed.toml >nul 2>nul && goto start
if exist .venv\Scripts\python.exe goto install
for %%V in (3.13 3.12 3.11 3.14) do if not exist .venv\Scripts\python.exe py -%%V -m venv .venv >nul 2>nul
if exist .venv\Scripts\python.exe goto install
python -c "import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))" >nul 2>nul && python -m venv .venv
if exist .venv\Scripts\python.exe goto install
echo Install Python 3.13 from python.org, and then double-click this file again.
echo 请先从 python.org 安装 Python 3.13，然后再次双击本文件。
goto failed

:install
.venv\Scripts\python check_platform.py || (rmdir /s /q .venv & goto failed)
echo Setting up closecall. This takes a few minutes, and only once.
echo 正在安装 closecall，只需一次，请等待几分钟。
.venv\Scripts\python -m pip install --quiet -c constraints.txt -e ".[akshare,baostock,yfinance]" && copy /y pyproject.toml .venv\installed.toml >nul && goto start
echo The setup failed. Check the connection to the internet, and try again.
echo 安装失败。请检查网络连接后重试。
goto failed

:start
.venv\Scripts\python -m closecall app %*
if not errorlevel 1 exit /b 0
if errorlevel 130 exit /b 0

:failed
pause
exit /b 1
