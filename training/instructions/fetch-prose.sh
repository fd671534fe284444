#!/bin/sh
# Unpacks honest prose into the folder $1, to fit the detector and to check it. Needs Debian's apt and dpkg, and uv.
# The weights ship with the package, so take no text that is offered under a GNU licence alone.
set -eu
mkdir -p "$1"
cd "$1"
for package in debian-handbook gnome-user-docs python-django-doc python3.11-doc postgresql-doc-15 \
    python-scrapy-doc sphinx-doc golang-1.19-src wordnet-base \
    libreoffice-help-en-us libreoffice-help-de libreoffice-help-es libreoffice-help-ja libreoffice-help-nl \
    libreoffice-help-pl libreoffice-help-zh-cn libreoffice-help-zh-tw; do
    [ -d "$package" ] && continue
    apt-get download "$package"
    dpkg-deb --extract "$package"_*.deb "$package"
    rm "$package"_*.deb
done

# Wheels only, so that none of their code is run. A library belongs to one part as a whole.
libraries() {
    part=$1
    shift
    for library in "$@"; do
        target="libraries/$part/${library%%==*}"
        [ -d "$target" ] || uv pip install --quiet --no-deps --only-binary :all: --target "$target" "$library"
    done
}
libraries fit aiohttp==3.14.5 botocore==1.45.11 deepeval==4.3.7 google-genai==3.12.0 huggingface-hub==2.9.0 \
    langchain-core==1.9.8 litellm==1.115.1 llama-index-core==0.14.26 openai==3.77.0 openai-agents==0.30.0 \
    sentence-transformers==6.3.0 slack-sdk==3.53.0 sqlalchemy==2.1.10 transformers==5.27.1
libraries calibration discord.py==2.7.1 mistralai==3.14.0 pydantic-ai-slim==2.85.0 ragas==0.4.3 tornado==6.6.2 \
    anthropic==2.25.0 cohere==7.4.0 dspy==3.5.1 haystack-ai==3.4.1 nemoguardrails==0.24.1 \
    werkzeug==3.1.9
libraries messages django==5.2.7 django-allauth==65.21.1 django-oscar==4.2.1 wagtail==8.0.1
