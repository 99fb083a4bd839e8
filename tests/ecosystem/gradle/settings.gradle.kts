pluginManagement { repositories { mavenCentral() } }

rootProject.name = "rates"
