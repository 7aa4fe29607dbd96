<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.attention4j</groupId>
    <artifactId>attention4j-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>host</artifactId>
  <packaging>pom</packaging>
  <description>The library's other name, which resolves to dev.attention4j:attention4j</description>

  <distributionManagement>
    <relocation>
      <artifactId>attention4j</artifactId>
    </relocation>
  </distributionManagement>
</project>
