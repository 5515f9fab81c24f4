<?xml version="1.0"?>
<ruleset name="shoprec">
  <file>../integrations/wordpress</file>
  <arg name="extensions" value="php"/>
  <arg value="s"/>
  <rule ref="PSR12"/>
  <rule ref="PSR1.Files.SideEffects">
    <exclude-pattern>*/shoprec.php</exclude-pattern>
  </rule>
  <rule ref="Generic.PHP.Syntax"/>
  <rule ref="Generic.PHP.DeprecatedFunctions"/>
  <rule ref="Generic.PHP.NoSilencedErrors"/>
  <rule ref="Generic.CodeAnalysis.EmptyStatement"/>
  <rule ref="Squiz.PHP.Eval"/>
  <rule ref="Squiz.PHP.NonExecutableCode"/>
  <rule ref="Squiz.Scope.StaticThisUsage"/>
</ruleset>
