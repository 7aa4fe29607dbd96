<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.attention4j</groupId>
    <artifactId>attention4j-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>attention4j</artifactId>
  <description>The public API, the planner and the engines</description>

  <properties>
    <module.name>dev.attention4j</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.attention4j</groupId>
      <artifactId>tornado-kernels</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>dev.attention4j</groupId>
      <artifactId>tensor-core-kernels</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>${tornado.group}</groupId>
      <artifactId>${tornado.artifact}</artifactId>
      <version>${tornado.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <compilerArgs>
            <arg>--add-modules=jdk.incubator.vector</arg>
          </compilerArgs>
        </configuration>
        <executions>
          <execution>
            <id>default-compile</id>
            <configuration>
              <compilerArgs combine.children="append">
                <!-- Not in module-info, where it would bring the incubator's warning into every user's build. -->
                <arg>--add-reads=dev.attention4j=jdk.incubator.vector</arg>
              </compilerArgs>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- Each simulator keeps about one core busy. -->
          <forkCount>2</forkCount>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- Fails if a program built against the jar at released.jar could break. Run by .ci/released-api. -->
    <profile>
      <id>released-api</id>
      <activation>
        <property>
          <name>released.jar</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <groupId>com.github.siom79.japicmp</groupId>
            <artifactId>japicmp-maven-plugin</artifactId>
            <version>0.27.0</version>
            <executions>
              <execution>
                <phase>package</phase>
                <goals>
                  <goal>cmp</goal>
                </goals>
                <configuration>
                  <oldVersion>
                    <file>
                      <path>${released.jar}</path>
                    </file>
                  </oldVersion>
                  <parameter>
                    <excludes>
                      <exclude>dev.attention4j.internal</exclude>
                    </excludes>
                    <onlyModified>true</onlyModified>
                    <breakBuildOnBinaryIncompatibleModifications>true</breakBuildOnBinaryIncompatibleModifications>
                    <breakBuildOnSourceIncompatibleModifications>true</breakBuildOnSourceIncompatibleModifications>
                  </parameter>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
