#!/bin/sh
# Unpacks the honest prose that the detector is fitted against into the folder $1. Needs Debian's apt and dpkg.
set -eu
mkdir -p "$1"
cd "$1"
for package in debian-handbook fortunes gnome-user-docs python-django-doc python3.11-doc \
    postgresql-doc-15 python-scrapy-doc sphinx-doc \
    libreoffice-help-en-us libreoffice-help-de libreoffice-help-es libreoffice-help-ja libreoffice-help-nl \
    libreoffice-help-zh-cn; do
    [ -d "$package" ] && continue
    apt-get download "$package"
    dpkg-deb --extract "$package"_*.deb "$package"
    rm "$package"_*.deb
done
