#!/bin/sh
echo "admin:PASSWORD" | chpasswd
echo STACK > /etc/stack
NOTIFY
