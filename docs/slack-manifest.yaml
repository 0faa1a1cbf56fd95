display_information:
  name: kb
  description: Answers from the team's runbooks, cited, or says NOT_IN_KB
features:
  bot_user:
    display_name: kb
    always_online: false
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
oauth_config:
  scopes:
    bot:
      - app_mentions:read # mentions, and no other message in a channel
      - im:history # direct messages to the bot
      - chat:write
      - users:read # to tell members from guests
settings:
  socket_mode_enabled: true
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - app_mention
      - message.im
  org_deploy_enabled: false
  token_rotation_enabled: false
