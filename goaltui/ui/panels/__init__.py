"""What opens above the prompt: questions, the help and the session picker."""
