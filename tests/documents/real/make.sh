#!/usr/bin/env bash
# Saves source.html again as real programs do. Needs Debian's chromium, libreoffice-writer, poppler-utils,
# tesseract-ocr and fonts-noto-cjk.
set -euo pipefail
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

browser=(chromium --headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update)
[ "$(id -u)" != 0 ] || browser+=(--no-sandbox)
sed 's/<body>/<body style="print-color-adjust: exact">/' source.html > "$scratch/page.html"
"${browser[@]}" --user-data-dir="$scratch/browser" --no-pdf-header-footer --print-to-pdf=chromium.pdf "$scratch/page.html"

office=(soffice --headless "-env:UserInstallation=file://$scratch/office")
"${office[@]}" --infilter="HTML (StarWriter)" --convert-to "docx:MS Word 2007 XML" --outdir "$scratch" source.html
"${office[@]}" --convert-to pdf --outdir "$scratch" "$scratch/source.docx"
cp "$scratch/source.docx" libreoffice.docx
cp "$scratch/source.pdf" libreoffice.pdf

pdftoppm -r 150 -mono -png -singlefile libreoffice.pdf "$scratch/scan"
OMP_THREAD_LIMIT=1 tesseract --dpi 150 "$scratch/scan.png" tesseract pdf
