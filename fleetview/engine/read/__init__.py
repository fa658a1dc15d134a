"""What front ends read: the view, events, conversations, mirrors and notifications."""
