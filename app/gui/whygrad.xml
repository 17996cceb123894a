<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-whygrad-trace">
    <comment>whygrad trace</comment>
    <icon name="whygrad"/>
    <glob pattern="*.wgtrace"/>
  </mime-type>
</mime-info>
