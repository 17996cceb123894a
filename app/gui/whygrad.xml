<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-whygrad-trace">
    <comment>whygrad trace</comment>
    <icon name="whygrad"/>
    <glob pattern="*.wgtrace"/>
  </mime-type>
  <mime-type type="application/x-keras-model">
    <comment>Keras model</comment>
    <sub-class-of type="application/zip"/>
    <glob pattern="*.keras"/>
  </mime-type>
</mime-info>
